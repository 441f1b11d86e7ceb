import { expect, test } from "vitest";
import { eventsOf, heldStep, testApp } from "../../support/fixture.ts";

/** Each scripted reply has ten tokens, and at this price costs a dollar. */
const settings = { prices: { "test/scripted": { input: 0, output: 100_000 } } };

test("a side chat's cost is in its parent's total once, through closing, reopening, a reload and promotion", async () => {
  const world = await testApp({ settings });
  const total = () => world.chat.state.usage.cost;
  await world.chat.send({ text: "Go" });
  const side = world.app.sideChats.fork(world.chat);
  await side.chat.send({ text: "Why?" });
  await side.draftFinding(new AbortController().signal);
  expect([total(), side.chat.state.usage.cost]).toEqual([3, 2]);
  await world.app.sideChats.close(side.id);
  const reopened = await world.app.sideChats.reopen();
  expect(total()).toBe(3);
  await reopened.chat.send({ text: "And?" });
  expect(eventsOf(reopened.chat, "note").map(({ kind }) => kind)).toEqual(["boundary"]);
  world.app.sideChats.keepScratchCopy(reopened);
  await world.reload();
  const promoted = await world.app.sideChats.promote(side.id);
  await promoted.send({ text: "On my own" });
  expect([total(), promoted.state.usage.cost]).toEqual([4, 4]);
});

test("a parent that runs in another window is charged when that turn ends, though the side chat has closed", async () => {
  const world = await testApp({ settings });
  await world.chat.send({ text: "Go" });
  const other = await testApp({ base: world.base, settings });
  const held = heldStep();
  other.model.script(held.step);
  const turn = (await other.app.chats.open(world.chat.id)).send({ text: "Elsewhere" });
  await held.arrived;
  const side = world.app.sideChats.fork(world.chat);
  expect((await side.chat.send({ text: "Why?" })).reason).toBe("completed");
  await world.app.sideChats.close(side.id);
  held.release("Done.");
  await turn;
  await expect.poll(() => world.chat.state.usage.cost).toBe(3);
});
