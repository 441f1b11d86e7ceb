import { expect, test } from "vitest";
import { openAndClose, probeHostMemory } from "../support/host-memory.ts";
import { shellApp } from "./support.ts";

test("closed terminals leave nothing in the host, and stay in the window's list", async () => {
  const world = await shellApp();
  const held = await probeHostMemory(world);
  await openAndClose(world, 2);
  const idle = await held();
  await openAndClose(world, 30);
  expect(await held()).toBeLessThan(1.2 * idle);
  const reasons = (await world.app.terminals.list()).map(({ end }) => end.reason);
  expect(reasons).toEqual(Array(16).fill(["exit", "stopped"]).flat());
});

test("only the agent's last commands keep their screens", async () => {
  const world = await shellApp({ settings: { access: "danger-full-access" } });
  const held = await probeHostMemory(world);
  const run = async (count: number): Promise<number> => {
    for (let left = count; left > 0; left--) await world.shell("seq 1000; printf '\\e[H'", { pty: true });
    return held();
  };
  const full = await run(17);
  expect(await run(17)).toBeLessThan(1.2 * full);
});
