import * as fs from "node:fs";
import { uptime } from "node:os";
import { attempt, codeOf } from "../base/errors.ts";

const HEARTBEAT_MS = 10_000;
/** A live holder touches its lock well within this, so an older one belongs to a reused pid. */
const STALE_MS = 60_000;
/** A lock is empty only between its creation and its first write. */
const EMPTY_STALE_MS = 1_000;

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** Old locks of living processes, and when this process first saw each as it is. */
const doubted = new Map<string, { touched: number; since: number }>();

/** After the machine has slept every lock is old, so its holder gets the time to touch it again. */
function isAbandoned(path: string, touched: number): boolean {
  const age = Date.now() - touched;
  if (age < STALE_MS) {
    doubted.delete(path);
    return false;
  }
  if (age > uptime() * 1_000) return true;
  const known = doubted.get(path);
  if (known?.touched === touched) return performance.now() - known.since > 2 * HEARTBEAT_MS;
  doubted.set(path, { touched, since: performance.now() });
  return false;
}

/** `undefined` when opening fails in the `expected` way. */
function open(path: string, flags: string, expected: "ENOENT" | "EEXIST"): number | undefined {
  try {
    return fs.openSync(path, flags, 0o600);
  } catch (error) {
    if (codeOf(error) === expected) return undefined;
    throw error;
  }
}

/** While a file is open, no other can get its inode number. */
function isAt(path: string, descriptor: number): boolean {
  const there = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
  return there?.ino === fs.fstatSync(descriptor, { bigint: true }).ino;
}

function stateOf(path: string): "free" | "held" | "stale" {
  const descriptor = open(path, "r", "ENOENT");
  if (descriptor === undefined) return "free";
  try {
    const touched = fs.fstatSync(descriptor).mtimeMs;
    const pid = Number(fs.readFileSync(descriptor, "utf8"));
    if (pid > 0 ? isAlive(pid) && !isAbandoned(path, touched) : Date.now() - touched < EMPTY_STALE_MS) return "held";
    // The holder may have released it and ended since it was opened, and another taken its place.
    return isAt(path, descriptor) ? "stale" : stateOf(path);
  } finally {
    fs.closeSync(descriptor);
  }
}

export const isLocked = (path: string): boolean => stateOf(path) === "held";

export interface Lock {
  /** Whether another process holds it now, having found this one stalled. */
  lost(): boolean;
  release(): void;
}

function create(path: string): Lock | undefined {
  const descriptor = open(path, "wx", "EEXIST");
  if (descriptor === undefined) return undefined;
  // A failure to touch or remove the lock leaves one that goes stale by itself.
  const touch = (): void => attempt(() => fs.futimesSync(descriptor, new Date(), new Date()));
  const heartbeat = setInterval(touch, HEARTBEAT_MS).unref();
  const release = (): void => {
    clearInterval(heartbeat);
    attempt(() => isAt(path, descriptor) && fs.rmSync(path));
    fs.closeSync(descriptor);
  };
  try {
    fs.writeSync(descriptor, String(process.pid));
  } catch (error) {
    release();
    throw error;
  }
  return { lost: () => !isAt(path, descriptor) && isLocked(path), release };
}

/** Takes a lock between processes, or returns `undefined` when another holds it or is taking it over. */
export function tryLock(path: string): Lock | undefined {
  const lock = create(path);
  if (lock || isLocked(path)) return lock;
  // Judging a lock and removing it are two steps, so they take a lock of their own.
  const takeover = tryLock(`${path}.takeover`);
  if (!takeover) return undefined;
  try {
    if (stateOf(path) === "stale") fs.rmSync(path, { force: true });
    return create(path);
  } finally {
    takeover.release();
  }
}
