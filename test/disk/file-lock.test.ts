import { type ChildProcess, fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bundleProgram } from "../../scripts/lib/bundle-program.mjs";
import { LogFile } from "../../src/chat-log/log-file.ts";
import { isLocked, tryLock } from "../../src/disk/file-lock.ts";
import type { ChatEvent } from "../../src/protocol/events.ts";
import { scratchFolder } from "../plugins/install/support.ts";
import type { Order } from "./lock-racer.ts";

const deadPid = String(spawnSync(process.execPath, ["--version"]).pid);

async function tell(racer: ChildProcess, order: Order): Promise<boolean> {
  racer.send(order);
  return (await once(racer, "message"))[0];
}

test("of four processes that race for a stale lock, exactly one gets it, in each of 200 rounds", async () => {
  const program = await bundleProgram("test/disk/lock-racer.ts");
  const racers = Array.from({ length: 4 }, () => fork(program, { execArgv: [] }));
  onTestFinished(() => {
    for (const racer of racers) racer.kill();
  });
  const folder = scratchFolder();
  const path = join(folder, "lock");
  for (let round = 0; round < 200; round++) {
    // A holder died; or died before it wrote its pid; or another died too, while it took over.
    writeFileSync(path, round % 3 === 1 ? "" : deadPid);
    utimesSync(path, 1, 1);
    if (round % 3 === 2) writeFileSync(`${path}.takeover`, deadPid);
    const order = { take: path, at: performance.timeOrigin + performance.now() + 2 };
    const held = await Promise.all(racers.map((racer) => tell(racer, order)));
    const holders = racers.filter((_, index) => held[index]).map(({ pid }) => String(pid));
    expect(holders, `round ${round}`).toEqual([readFileSync(path, "utf8")]);
    await Promise.all(racers.map((racer) => tell(racer, "release")));
    expect(readdirSync(folder)).toEqual([]);
  }
});

test("a holder that has lost its lock leaves the next holder's in place", () => {
  const path = join(scratchFolder(), "lock");
  const stalled = tryLock(path)!;
  rmSync(path);
  const next = tryLock(path)!;
  expect([stalled.lost(), next.lost()]).toEqual([true, false]);
  stalled.release();
  expect(isLocked(path)).toBe(true);
  next.release();
  expect(existsSync(path)).toBe(false);
});

const said = (seq: number, text: string): ChatEvent => ({ seq, time: 0, type: "user", text });

test.each([
  ["is not yet on disk", 0, ""],
  ["is whole", 1, ""],
  ["has a torn last line", 1, '{"seq":2,"ti'],
])("a window that lost its lock cuts nothing from a log that %s", async (_, count, torn) => {
  const path = join(scratchFolder(), "chat.jsonl");
  const [stalled, next] = [1, 2].map(() => new LogFile(path, { id: "chat", cwd: "/", createdAt: 0 }));
  if (count > 0) {
    stalled.create([said(1, "Before")]);
    appendFileSync(path, torn);
  }
  stalled.acquire();
  rmSync(`${path}.lock`);
  next.acquire();
  const late = () => stalled.write(said(count + 1, "Late"));
  expect(late).toThrow("Another window");
  next.write(said(count + 1, "Kept"));
  next.release();
  expect(late).toThrow("Another window");
  stalled.release();
  expect((await LogFile.read(path))?.events.slice(count)).toEqual([said(count + 1, "Kept")]);
});
