// SIGKILL in the middle of edits, rewinds and their undoing. The next window must find all in order.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { bundleProgram } from "../scripts/lib/bundle-program.mjs";
import { reviewWorld } from "./review-world.ts";
import { fractions } from "./support.ts";

export async function killReviews(count: number): Promise<string> {
  const program = await bundleProgram("stress/review-window.ts");
  let interrupted = 0;
  for (const [round, fraction] of fractions(count).entries()) {
    const base = realpathSync(mkdtempSync(join(tmpdir(), "outrigger-review-")));
    const world = reviewWorld(base);
    const temporaries = () =>
      readdirSync(base, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".tmp"));
    try {
      world.write(join(world.workspace, "big"), Array.from({ length: 100_000 }, (_, at) => `mine ${at}\n`).join(""));
      world.write(join(world.workspace, "small"), "mine\n");
      const original = world.disk();
      const child = spawn(process.execPath, [program, base], { stdio: ["ignore", "pipe", "inherit"] });
      const closed = once(child, "close");
      try {
        const lines = createInterface(child.stdout);
        const nextRound = () => once(lines, "line", { signal: AbortSignal.timeout(60_000) });
        await nextRound();
        const started = performance.now();
        await nextRound();
        await sleep(fraction * (performance.now() - started));
      } finally {
        child.kill("SIGKILL");
        await closed;
      }
      if (temporaries().length > 0) interrupted++;
      const [{ review }] = world.windows;
      await review.pending(world.chats.main);
      assert.deepEqual(temporaries(), [], `Round ${round} left a temporary file.`);
      assert.deepEqual((await review.rewind(world.chats.main, 1)).left, []);
      assert.ok(
        JSON.stringify([...world.disk()]) === JSON.stringify([...original]),
        `Round ${round} lost a checkpoint.`,
      );
    } finally {
      await world.close();
      rmSync(base, { recursive: true, force: true });
    }
  }
  return `${count} windows killed in edits and rewinds, ${interrupted} while writing a temporary file: the next window removed it, and rewound all.`;
}
