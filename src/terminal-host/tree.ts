import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { promisify } from "node:util";
import { delay, lazy } from "../base/async.ts";
import { attempt } from "../base/errors.ts";

/** Between TERM and KILL. */
const GRACE_MS = 5_000;
/** A process that is stuck in the kernel outlives even KILL. */
const KILL_WAIT_MS = 2_000;
const TICKS_PER_SECOND = 100;
const READ_CALL: Record<string, string> = { x64: "0", arm64: "63" };

/** In the environment of all that we start, so that a process which left its parent and session is still found. */
export const MARKER = "OUTRIGGER_PROCESS";

/**
 * A second mark, for a process that clears or overwrites its environment: its shell sets this as the limit on file
 * locks, which children inherit and Linux does not enforce.
 */
export const limitMark = (marker: string): string =>
  String(createHash("sha256").update(marker).digest().readUIntBE(0, 6));

export interface Tree {
  /** Each leads its own session. */
  roots: readonly number[];
  /** Also the processes started `since` whose marker begins with a `prefix`. */
  marked?: { prefix: string | string[]; since: number };
  /** The root is bubblewrap: it and its first child are the sandbox itself, and take all inside with them at once. */
  sandboxed?: boolean;
  /** The roots also get HUP, as when a terminal closes. */
  hangUp?: boolean;
}

interface Entry {
  pid: number;
  parent: number;
  session: number;
  /** Tells a process from a later one with the same pid. */
  started: number;
  name: string;
  /** A shell that leads its own process group, but no session. It ignores TERM, and leaves on HUP. */
  interactive: boolean;
}

const SHELL = /^(?:ba|da|z|k|c|tc|fi)?sh$/;

function readProc(pid: number, file: string): string {
  return attempt(() => readFileSync(`/proc/${pid}/${file}`, "utf8")) ?? "";
}

function linuxEntry(pid: number): Entry[] {
  const stat = readProc(pid, "stat");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!stat || (fields[0] === "Z" && fields[17] === "1")) return [];
  const [parent, group, session] = fields.slice(1, 4).map(Number) as [number, number, number];
  const name = stat.slice(stat.indexOf("(") + 1, stat.lastIndexOf(")"));
  const interactive = group === pid && session !== pid && SHELL.test(name);
  return [{ pid, parent, session, name, interactive, started: Number(fields[19]) }];
}

const ps = (...args: string[]): string[] =>
  execFileSync("/bin/ps", args, { encoding: "utf8", maxBuffer: 256 * 1024 * 1024 }).split("\n");

/** Without zombies. */
function listProcesses(): Entry[] {
  if (process.platform === "linux") return readdirSync("/proc").map(Number).filter(Boolean).flatMap(linuxEntry);
  return ps("-axo", "pid=,ppid=,pgid=,state=").flatMap((line) => {
    const [pid, parent, group, state] = line.trim().split(/\s+/);
    if (!state || state.startsWith("Z")) return [];
    return [
      { pid: Number(pid), parent: Number(parent), session: Number(group), started: 0, name: "", interactive: false },
    ];
  });
}

const hostStart = lazy(() => (process.platform === "linux" ? (linuxEntry(process.pid)[0]?.started ?? 0) : 0));

/** A moment just before now, in the units of `Entry.started`. */
export const startClock = (): number =>
  hostStart() + Math.max(0, Math.floor((process.uptime() - 1) * TICKS_PER_SECOND));

function findMarked(all: Entry[], { prefix, since }: NonNullable<Tree["marked"]>): number[] {
  const prefixes = [prefix].flat();
  const hasMark = (text: string): boolean => prefixes.some((start) => text.includes(`${MARKER}=${start}`));
  if (process.platform === "linux") {
    const limits = new Set<string | undefined>(prefixes.map(limitMark));
    const hasLimit = (pid: number): boolean => limits.has(/^Max file locks +(\d+)/m.exec(readProc(pid, "limits"))?.[1]);
    return all
      .filter(({ pid, started }) => started >= since && (hasMark(readProc(pid, "environ")) || hasLimit(pid)))
      .map(({ pid }) => pid);
  }
  return ps("-xEww", "-o", "pid=,command=")
    .filter(hasMark)
    .map((line) => Number.parseInt(line, 10));
}

function members(tree: Tree, known: ReadonlyMap<number, number>, searchMarks: boolean): Entry[] {
  const all = listProcesses().filter(({ pid }) => pid !== process.pid);
  const marked = new Set(searchMarks && tree.marked ? findMarked(all, tree.marked) : []);
  const found = new Set(
    all.filter(
      ({ pid, session, started }) =>
        tree.roots.includes(pid) || tree.roots.includes(session) || known.get(pid) === started || marked.has(pid),
    ),
  );
  const children = new Map<number, Entry[]>();
  for (const entry of all) {
    const siblings = children.get(entry.parent);
    if (siblings) siblings.push(entry);
    else children.set(entry.parent, [entry]);
  }
  for (const { pid } of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found];
}

const withoutSandbox = (tree: Tree, entries: Entry[]): Entry[] =>
  tree.sandboxed
    ? entries.filter(({ pid, parent }) => !tree.roots.includes(pid) && !tree.roots.includes(parent))
    : entries;

export function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  return attempt(() => process.kill(pid, signal)) ?? false;
}

export function pidsOf(tree: Tree, searchMarks = false): number[] {
  if (process.platform === "win32") return [...tree.roots];
  return withoutSandbox(tree, members(tree, new Map(), searchMarks)).map(({ pid }) => pid);
}

/** Whether one of these is blocked reading a terminal or one of our pipes. Only Linux tells. */
export function readsInput(tree: Tree): boolean {
  if (process.platform !== "linux") return false;
  return pidsOf(tree).some((pid) => {
    const [call, fd] = readProc(pid, "syscall").split(" ");
    const file = fd && call === READ_CALL[process.arch] && attempt(() => readlinkSync(`/proc/${pid}/fd/${Number(fd)}`));
    return file && /^\/dev\/(?:pts|tty)|\/fifo-\d/.test(file);
  });
}

/** Ends every process of a tree, with TERM and then KILL. Resolves with the signal that it took. */
export async function endTree(tree: Tree): Promise<NodeJS.Signals> {
  if (process.platform === "win32") {
    const pids = tree.roots.flatMap((pid) => ["/PID", String(pid)]);
    if (pids.length > 0)
      // It fails when any of them has already ended.
      await promisify(execFile)("taskkill", ["/T", "/F", ...pids], { windowsHide: true }).catch(() => {});
    return "SIGKILL";
  }
  // Held still, the sandbox stays up while what is inside cleans up.
  if (tree.sandboxed) for (const pid of tree.roots) send(pid, "SIGSTOP");
  const known = new Map<number, number>();
  // By name, because a signal that comes between fork and exec can be lost.
  const told = new Map<number, string>();
  const deadline = performance.now() + GRACE_MS;
  let left: Entry[];
  for (let pass = 0; ; pass++) {
    left = withoutSandbox(tree, members(tree, known, pass === 0));
    if (left.length === 0 || performance.now() >= deadline) break;
    const cleaning = new Set(left.filter(({ pid, name }) => told.get(pid) === name).map(({ pid }) => pid));
    for (const { pid, parent, started, name, interactive } of left) {
      known.set(pid, started);
      // The new child of a process that was told is part of its clean-up, for as long as that lives.
      if (!told.has(pid) && cleaning.has(parent)) cleaning.add(pid);
      if (cleaning.has(pid)) continue;
      told.set(pid, name);
      send(pid, "SIGTERM");
      if (interactive || (tree.hangUp && tree.roots.includes(pid))) send(pid, "SIGHUP");
      send(pid, "SIGCONT");
    }
    await delay(Math.min(5 * 2 ** pass, 100));
  }
  const signal = left.length > 0 ? "SIGKILL" : "SIGTERM";
  for (const end = performance.now() + KILL_WAIT_MS; performance.now() < end; await delay(5)) {
    left = members(tree, known, true);
    if (left.length === 0) break;
    for (const { pid } of left) send(pid, "SIGKILL");
  }
  return signal;
}
