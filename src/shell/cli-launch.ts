// How a program that was found on disk is started, and how that is written out for the user.
import { win32 } from "node:path";

export interface CommandLine {
  program: string;
  /** A string is a finished Windows command line. */
  args: readonly string[] | string;
}

/** In order of preference. npm writes a `.cmd` and a `.ps1`, and only the second is subject to a policy. */
export const WINDOWS_EXTENSIONS = [".exe", ".com", ".cmd", ".bat", ".ps1"];

const systemFile = (env: NodeJS.ProcessEnv, path: string): string =>
  win32.join(env.SystemRoot ?? "C:\\Windows", "System32", path);

export const windowsPowerShell = (env: NodeJS.ProcessEnv): string =>
  systemFile(env, "WindowsPowerShell\\v1.0\\powershell.exe");

/** cmd.exe expands `%NAME%` even in quotes, so each `%` is set outside them, behind a caret. */
function quoteForCmd(word: string): string {
  if (/^[\w@./:-]+$/.test(word)) return word;
  return `"${word.replace(/(\\*)("|$)/g, "$1$1$2$2").replaceAll("%", '"^%"')}"`;
}

export function commandLineFor(
  file: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv,
  platform: NodeJS.Platform = process.platform,
): CommandLine {
  const extension = platform === "win32" ? win32.extname(file).toLowerCase() : "";
  if (extension === ".cmd" || extension === ".bat") {
    const line = [file, ...args].map(quoteForCmd).join(" ");
    return { program: systemFile(env, "cmd.exe"), args: `/d /v:off /s /c "${line}"` };
  }
  if (extension === ".ps1") {
    const options = ["-NoLogo", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File"];
    return { program: windowsPowerShell(env), args: [...options, file, ...args] };
  }
  return { program: file, args };
}

/** As the user would type it. */
export function describeCommandLine(
  { program, args }: CommandLine,
  platform: NodeJS.Platform = process.platform,
): string {
  const quote = (word: string): string => {
    if (platform === "win32") return /^[\w@./:\\-]+$/.test(word) ? word : `"${word}"`;
    return /^[\w@./:=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  };
  return [quote(program), ...(typeof args === "string" ? [args] : args.map(quote))].join(" ");
}
