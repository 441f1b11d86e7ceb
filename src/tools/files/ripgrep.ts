import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import { globToRegExp } from "../../base/glob.ts";
import { appearance } from "./look-alike.ts";

const TIMEOUT_MS = 30_000;
const MAX_ERROR_LENGTH = 2000;
const ALWAYS = ["--no-config", "--hidden", "--no-require-git", "--no-messages", "--null", "--path-separator=/"];

export interface RipgrepRun {
  cwd: string;
  /** A file's name in `cwd`, or all of it. */
  file?: string;
  glob?: string;
  signal?: AbortSignal;
}

export interface Match {
  path: string;
  line: number;
  text: string;
}

/** Ripgrep's own `--glob` would let in ignored files. A file type does not, but it can only go by the name. */
function filterFor(given: string | undefined): { args: string[]; takes(path: string): boolean } {
  const glob = given?.replace(/^\.\//, "");
  if (!glob || glob.startsWith("!")) return { args: glob ? [`--glob=${glob}`] : [], takes: () => true };
  const whole = glob.includes("/") ? glob.replace(/^\//, "").replace(/\/$/, "/**") : `**/${glob}`;
  const regex = globToRegExp(appearance(whole), { braces: true });
  if (!regex) throw new OutriggerError("bad-arguments", `There is an error parsing glob ${glob}: check its brackets.`);
  const ending = /\.(\w+|\{\w+(,\w+)*\})$/.exec(glob)?.[0];
  return {
    args: ending ? [`--type-add=wanted:*${ending}`, "--type=wanted"] : [],
    takes: (path) => regex.test(appearance(path)),
  };
}

/** Callbacks return false once they have enough. Paths are relative to `cwd`. Each call resolves with whether it saw all. */
export class Ripgrep {
  constructor(private readonly distDir: string) {}

  listFiles(run: RipgrepRun, onFile: (path: string) => boolean): Promise<boolean> {
    return this.run(["--files"], run, /([^\0]*)\0/y, onFile);
  }

  findLines(pattern: string, run: RipgrepRun, onMatch: (match: Match) => boolean): Promise<boolean> {
    const args = ["--line-number", "--with-filename", "--no-heading", "--crlf", "--engine=auto", `--regexp=${pattern}`];
    const cut = ["--max-columns=300", "--max-columns-preview"];
    // The second form is ripgrep's remark on a binary file.
    return this.run(
      [...args, ...cut],
      run,
      /([^\0\n]*)\0(\d+):([^\n]*?)\r?\n|[^\n]*\n/y,
      (path, [, , line, text = ""]) => onMatch({ path, line: Number(line), text }),
    );
  }

  private async run(
    args: string[],
    { cwd, file, glob, signal }: RipgrepRun,
    record: RegExp,
    onRecord: (path: string, fields: RegExpExecArray) => boolean,
  ): Promise<boolean> {
    const filter = filterFor(file ? undefined : glob);
    const program = join(this.distDir, "bin", process.platform === "win32" ? "rg.exe" : "rg");
    const child = spawn(program, [...ALWAYS, ...args, ...filter.args, "--glob=!.git", "--", `./${file ?? ""}`], {
      cwd,
      signal,
      timeout: TIMEOUT_MS,
      stdio: ["ignore", "pipe", "pipe"],
      windowsHide: true,
    });
    let pending = "";
    let errors = "";
    let enough = false;
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      errors = (errors + text).slice(0, MAX_ERROR_LENGTH);
    });
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      if (enough) return;
      pending += text;
      let done = 0;
      for (let fields = record.exec(pending); fields && !enough; fields = record.exec(pending)) {
        done = record.lastIndex;
        const path = fields[1]?.replace(/^\.\//, "");
        if (path !== undefined && filter.takes(path)) enough = !onRecord(path, fields);
      }
      pending = pending.slice(done);
      if (enough) child.kill();
      // Node would otherwise hand over megabytes in one turn.
      child.stdout.pause();
      setImmediate(() => child.stdout.resume());
    });
    const [code] = await once(child, "close").catch((error: unknown) => {
      signal?.throwIfAborted();
      throw new OutriggerError(
        "no-ripgrep",
        `The search program did not start (${messageOf(error)}). Reinstall Outrigger for this platform.`,
      );
    });
    // Files that cannot be read also give 2, but no message.
    if (code === 2 && /parse error|error parsing|could not be compiled|not allowed/.test(errors)) {
      throw new OutriggerError("bad-arguments", errors.trim().replace(/^rg: /, ""));
    }
    return code !== null && !enough;
  }
}
