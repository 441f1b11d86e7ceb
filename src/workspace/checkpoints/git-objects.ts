// Reads a repository's blobs through `git cat-file`. Git runs in an empty repository of ours that borrows the user's
// objects, so it sees none of their configuration, hooks, filters or remotes, and has nothing of theirs to write to.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { serial } from "../../base/async.ts";
import { OutriggerError } from "../../base/errors.ts";
import { type Allowance, ObjectReserve } from "./object-reserve.ts";
import type { ObjectFolder } from "./repository.ts";

/** On Windows a waiting git would keep the user's own from replacing packs. */
const IDLE_MS = process.platform === "win32" ? 200 : 30_000;
const ANSWER_MS = 30_000;

type Git = ChildProcessByStdio<Writable, Readable, null>;

/** Gives git its input, and each piece of its output to `take`, until that returns true. */
function converse(git: Git, input: string, take: (chunk: Buffer) => boolean): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => git.kill("SIGKILL"), ANSWER_MS);
    const finish = (error?: Error): void => {
      clearTimeout(timer);
      git.off("close", onClose).stdout.off("data", onData);
      if (error) reject(error);
      else resolve();
    };
    const onClose = (): void => finish(new OutriggerError("no-snapshot", "git could not read the repository"));
    const onData = (chunk: Buffer): void => void (take(chunk) && finish());
    git.on("close", onClose).stdout.on("data", onData);
    git.stdin.write(input);
  });
}

export class GitObjects {
  private readonly reserve: ObjectReserve;
  private readonly inTurn = serial();
  private reader: { git: Git; idle: NodeJS.Timeout } | undefined;
  private prepared = false;

  constructor(
    readonly source: ObjectFolder,
    private readonly program: string,
    /** For the empty repository. */
    private readonly home: string,
    allowance: Allowance,
  ) {
    this.reserve = new ObjectReserve(source.path, allowance);
  }

  /** Keeps these blobs in reach and gives the size of each, or NaN for one that the repository lacks. */
  async hold(ids: readonly string[]): Promise<number[]> {
    this.reserve.hold(ids);
    const git = this.start("--batch-check=%(objectsize)", "--buffer");
    const sizes: number[] = [];
    let rest = "";
    const answered = converse(git, `${ids.join("\n")}\n`, (chunk) => {
      const lines = (rest + chunk.toString("latin1")).split("\n");
      rest = lines.pop() as string;
      for (const line of lines) sizes.push(/^\d+$/.test(line) ? Number(line) : Number.NaN);
      return sizes.length >= ids.length;
    });
    git.stdin.end();
    await answered;
    return sizes;
  }

  read(id: string, maxBytes: number): Promise<Buffer> {
    return this.inTurn(async () => {
      let blob = await this.ask(id, maxBytes);
      if (!blob && this.reserve.rescue(join(this.home, "objects"))) blob = await this.ask(id, maxBytes);
      if (!blob) throw new OutriggerError("no-snapshot", "git no longer holds its content");
      return blob;
    });
  }

  async stop(): Promise<void> {
    const { reader } = this;
    this.reader = undefined;
    clearTimeout(reader?.idle);
    if (reader?.git.kill()) await new Promise((resolve) => reader.git.on("exit", resolve));
  }

  private running(): Git {
    if (!this.reader) {
      const git = this.start("--batch=%(objectsize)");
      this.reader = { git, idle: setTimeout(() => void this.inTurn(() => this.stop()), IDLE_MS) };
      git.on("close", () => this.reader?.git === git && this.stop());
    }
    this.reader.idle.refresh();
    return this.reader.git;
  }

  private async ask(id: string, maxBytes: number): Promise<Buffer | undefined> {
    const chunks: Buffer[] = [];
    let length = 0;
    let body: { start: number; size: number } | undefined;
    await converse(this.running(), `${id}\n`, (chunk) => {
      chunks.push(chunk);
      length += chunk.length;
      if (!body) {
        const header = /^.*\n/.exec(Buffer.concat(chunks).toString("latin1", 0, 100))?.[0];
        if (header) body = { start: header.length, size: Number(header) };
      }
      return body !== undefined && !(body.size <= maxBytes && length <= body.start + body.size);
    });
    if (body && body.size <= maxBytes) return Buffer.concat(chunks).subarray(body.start, -1);
    // Also when the blob is missing: git remembers which folders it found empty.
    await this.stop();
    return undefined;
  }

  private start(...options: string[]): Git {
    const { home, source } = this;
    if (!this.prepared) {
      for (const folder of ["objects/info", "refs"]) mkdirSync(join(home, folder), { recursive: true });
      const format = source.algorithm === "sha1" ? "" : "[extensions]\nobjectformat = sha256\n";
      writeFileSync(join(home, "config"), `[core]\nbare = true\nrepositoryformatversion = 1\n${format}`);
      writeFileSync(join(home, "HEAD"), "ref: refs/heads/none\n");
      writeFileSync(join(home, "objects/info/alternates"), `${source.path}\n`);
      this.prepared = true;
    }
    const git = spawn(this.program, ["cat-file", ...options], {
      cwd: home,
      env: { GIT_DIR: home, HOME: home, GIT_CONFIG_NOSYSTEM: "1", SystemRoot: process.env.SystemRoot },
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    // Either is followed by `close`, which is what a waiting caller hears.
    for (const part of [git, git.stdin]) part.on("error", () => git.kill());
    return git;
  }
}
