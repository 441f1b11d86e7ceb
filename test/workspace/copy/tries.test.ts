import { expect, test } from "vitest";
import { feedOf } from "../../../src/bridge/chat-feed.ts";
import { DEPENDENCIES, project, storedCopies, tryIn } from "./support.ts";

test("the parent's status compares its tries, and a try's own lists its files", async () => {
  const world = await project({ settings: { prices: { "test/scripted": { input: 0, output: 100_000 } } } });
  const [first, second] = [tryIn(world), tryIn(world)];
  const triesOf = (chat) => feedOf(world.app, chat).status().tries;
  await first.sh("sed -i '1,2d' a.txt; echo c > c.txt");
  await second.sh("exit 3");
  await expect
    .poll(() => triesOf(world.chat))
    .toMatchObject([
      { state: "idle", fileCount: 2, added: 1, removed: 2, cost: 2, lastCommand: { result: "exit 0", ok: true } },
      { state: "idle", fileCount: 0, lastCommand: { command: "exit 3", result: "exit 3", ok: false } },
    ]);
  await first.apply(["c.txt"]);
  await expect.poll(() => triesOf(first.side.chat)[0].files).toMatchObject([{ name: "a.txt", removed: 2 }]);
  expect(triesOf(world.app.sideChats.fork(world.chat).chat)).toBeUndefined();
});

test("a side chat goes on in a copy with what it has said, also after a reload", async () => {
  const world = await project();
  const plain = world.app.sideChats.fork(world.chat);
  await world.callTool("read", { path: "a.txt" }, plain.chat);
  world.app.sideChats.keepScratchCopy(await world.app.sideChats.moveToCopy(plain.id));
  await world.reload();
  const { call, changes } = tryIn(world, await world.app.sideChats.get(plain.id));
  await call("write", { path: "b.txt", content: "tried\n" });
  const request = JSON.stringify(world.model.requests.at(-1));
  expect(request).toMatch(/Call read.*your own copy of the workspace.*Call write/);
  expect(request).not.toContain("earlier copy is gone");
  expect([world.read("b.txt"), await changes()]).toEqual(["b\n", ["modified b.txt"]]);
});

test("the user's terminal in a copy has its dependencies, and ends with the side chat", async () => {
  const world = await project({ files: DEPENDENCIES });
  const { side, changes } = tryIn(world);
  const { terminals } = world.app;
  const { id } = await terminals.openInCopy(side.chat.workspace, { title: "Copy", program: "/bin/sh" });
  const tab = await terminals.attach(id, { cols: 80, rows: 24 }, { draw() {}, title() {}, bell() {}, changed() {} });
  tab.type("cp node_modules/dep/1.js b.txt\r");
  await expect.poll(changes, { timeout: 30_000 }).toEqual(["modified b.txt"]);
  await world.app.sideChats.close(side.id, { discard: true });
  expect([world.read("b.txt"), await terminals.list(), storedCopies(world)]).toEqual(["b\n", [], []]);
});
