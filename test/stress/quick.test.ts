// The seeded short form of `npm run stress`. Each scenario throws at the first broken promise.
import { expect, test } from "vitest";
import { failDisks } from "../../stress/disk.ts";
import { killPlugins, killTerminalHosts, killWindows } from "../../stress/kills.ts";
import { killReviews } from "../../stress/review-kills.ts";
import { soak } from "../../stress/soak.ts";

const slow = { timeout: 180_000 };

test("a killed window loses nothing, tears no file and reruns no tool", slow, async () => {
  await expect(killWindows(8)).resolves.toMatch(/ [1-8] in mid-turn/);
});

test.each([
  ["a killed terminal host takes its processes along and is replaced", () => killTerminalHosts(3)],
  ["a window killed in an edit or a rewind loses no checkpoint and leaves no temporary file", () => killReviews(6)],
  ["a killed plugin harms nothing else", () => killPlugins(3)],
  ["a full or read-only disk gives its cause and loses nothing", failDisks],
  ["a mixed load leaves nothing behind", () => soak({ seconds: 4, terminals: 4, plugins: 2, sideChats: 3 })],
])("%s", slow, async (_, scenario) => {
  await expect(scenario()).resolves.toBeTruthy();
});
