import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";

export const SEED = Number(process.env.SEED ?? 1);

/** `count` seeded fractions from 0 to 1. */
export const fractions = (count: number): number[] =>
  fc.sample(fc.noBias(fc.nat(9_999)), { seed: SEED, numRuns: count }).map((value) => value / 10_000);

export async function until(what: string, condition: () => unknown, ms = 60_000) {
  for (const started = Date.now(); !(await condition()); await sleep(20)) {
    assert.ok(Date.now() - started < ms, `Timed out waiting until ${what}.`);
  }
}

function livingProcesses() {
  const table = execFileSync("ps", ["-eww", "-o", "pid=,ppid=,rss=,stat=,args="], {
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  return table
    .trim()
    .split("\n")
    .map((line) => /(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(.*)/.exec(line)!)
    .filter((fields) => !fields[4].startsWith("Z") && !fields[5].startsWith("ps -eww"))
    .map(([, pid, parent, rss, , command]) => ({
      pid: Number(pid),
      parent: Number(parent),
      megabytes: rss / 1024,
      command,
    }));
}

export function descendants(ancestor = process.pid, all = livingProcesses()) {
  return all.filter(({ parent }) => parent === ancestor).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

/** Waits until none of these processes is alive. */
export async function allEnd(processes: { pid: number; command: string }[]) {
  const alive = () =>
    livingProcesses().filter(({ pid, command }) => processes.some((one) => one.pid === pid && one.command === command));
  await until("the processes end", () => alive().length === 0).catch(() => assert.deepEqual(alive(), []));
}
