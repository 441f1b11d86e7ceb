// Keeps a held file from being committed as a revert of the change that git's index already has.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { dirname, join, relative } from "node:path";
import { delay } from "../../base/async.ts";
import { isSettled, stampOf } from "../../disk/file-state.ts";
import { entryAt, readWithoutWaiting, repositoryAround } from "../../disk/git-layout.ts";
import type { FileState, HeldChange } from "../../protocol/held.ts";

const MAX_INDEX_BYTES = 64 * 1024 * 1024;
const KEPT_INDEXES = 8;
const GIT_TIMEOUT_MS = 10_000;
/** Another git may hold the index for a moment. */
const LOCK_TRIES = 20;
const LOCK_PAUSE_MS = 50;

const indexes = new Map<string, { stamp: string; bytes: Buffer }>();

/** The bytes of the index that covers a folder. Searching them spares a start of git. */
export function readIndex(folder: string): Buffer | undefined {
  const gitDir = repositoryAround(folder)?.gitDir;
  if (!gitDir) return undefined;
  const entry = entryAt(join(gitDir, "index"));
  if (!entry?.isFile() || entry.size > MAX_INDEX_BYTES) return undefined;
  const known = indexes.get(gitDir);
  if (known?.stamp === stampOf(entry)) return known.bytes;
  const settled = isSettled(entry);
  const bytes = readWithoutWaiting(join(gitDir, "index"));
  if (indexes.size >= KEPT_INDEXES) indexes.clear();
  if (bytes && settled) indexes.set(gitDir, { stamp: stampOf(entry), bytes });
  return bytes;
}

/** In both of git's hashes, and also as git stores a file that it checks out with CRLF. */
function blobIds({ data }: FileState): Buffer[] {
  return [...new Set([data, data.replaceAll("\r\n", "\n")])].flatMap((text) =>
    ["sha1", "sha256"].map((hash) => createHash(hash).update(`blob ${text.length}\0${text}`, "latin1").digest()),
  );
}

export function isInIndex(path: string, state: FileState): boolean {
  const index = readIndex(dirname(path));
  return index !== undefined && blobIds(state).some((id) => index.includes(id));
}

export function isIndexLocked(path: string): boolean {
  const gitDir = repositoryAround(dirname(path))?.gitDir;
  return gitDir !== undefined && entryAt(join(gitDir, "index.lock")) !== undefined;
}

/** Git runs confined, since it acts on a configuration that a command can write. Resolves with its output, if it succeeds. */
function git(confine: readonly string[], path: string, args: string[]): Promise<string | undefined> {
  const top = repositoryAround(dirname(path))?.top;
  const [program = "", ...before] = confine;
  if (!top) return Promise.resolve(undefined);
  const options = ["-C", top, "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];
  const line = [...before, "git", ...options, ...args, "--", relative(top, path)];
  return new Promise((resolve) => {
    execFile(program, line, { timeout: GIT_TIMEOUT_MS, killSignal: "SIGKILL" }, (error, output) =>
      resolve(error ? undefined : output),
    );
  });
}

export async function setSkipped(confine: readonly string[], path: string, skipped: boolean): Promise<boolean> {
  for (let tries = 0; tries < LOCK_TRIES; tries++) {
    const flag = skipped ? "--skip-worktree" : "--no-skip-worktree";
    if ((await git(confine, path, ["update-index", flag])) !== undefined) return true;
    if (tries > 0 && !isIndexLocked(path)) break;
    await delay(LOCK_PAUSE_MS);
  }
  return false;
}

/** An entry has its object, two bytes of flags and its name. One that git skips has two more, and so is not found. */
function hasPlainEntry(index: Buffer, id: Buffer, name: string): boolean {
  const end = Buffer.from(`${name}\0`);
  for (let at = index.indexOf(id); at >= 0; at = index.indexOf(id, at + 1)) {
    const start = at + id.length + 2;
    if (end.equals(index.subarray(start, start + end.length))) return true;
  }
  return false;
}

/** Whether the command has moved the index past the file's version. `earlier` are the indexes from before it ran. */
export async function isBehindIndex(
  confine: readonly string[],
  { path, kind, before, after }: HeldChange,
  earlier: readonly Buffer[],
): Promise<boolean> {
  if (kind === "hook" || kind === "pointer" || path.includes("/.git/")) return false;
  const listed = await git(confine, path, ["ls-files", "--stage", "-z"]);
  const [, hex, stage, name = ""] = /^\d+ (\w+) (\d)\t([^\0]+)/.exec(listed ?? "") ?? [];
  if (!hex) return false;
  // In a conflict, adding the file as it is would drop the other side.
  if (stage !== "0") return true;
  const id = Buffer.from(hex, "hex");
  // As after `git stash` or `git restore`: it is the file that is ahead, with an edit that git must go on seeing.
  if (earlier.some((index) => hasPlainEntry(index, id, name))) return false;
  const isOf = (state: FileState | undefined): boolean =>
    Boolean(state && blobIds(state).some((own) => own.equals(id)));
  return !isOf(before) && (isOf(after) || !earlier.some((index) => index.includes(id)));
}
