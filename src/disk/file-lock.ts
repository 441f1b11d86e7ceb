import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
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

export function isLocked(path: string): boolean {
  try {
    const info = statSync(path, { throwIfNoEntry: false });
    if (!info) return false;
    const pid = Number(readFileSync(path, "utf8"));
    return pid > 0 ? isAlive(pid) && !isAbandoned(path, info.mtimeMs) : Date.now() - info.mtimeMs < EMPTY_STALE_MS;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return false;
    throw error;
  }
}

function create(path: string): boolean {
  try {
    writeFileSync(path, String(process.pid), { flag: "wx", mode: 0o600 });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    attempt(() => rmSync(path, { force: true }));
    throw error;
  }
}

/** Takes a lock between processes. Returns its release, or `undefined` when a live process holds it. */
export function tryLock(path: string): (() => void) | undefined {
  if (!create(path)) {
    if (isLocked(path)) return undefined;
    rmSync(path, { force: true });
    if (!create(path)) return undefined;
  }
  // A failure from here on leaves a lock that goes stale by itself.
  const heartbeat = setInterval(() => attempt(() => utimesSync(path, new Date(), new Date())), HEARTBEAT_MS).unref();
  return () => {
    clearInterval(heartbeat);
    attempt(() => rmSync(path, { force: true }));
  };
}
