// Text that the user wrote is never dropped by an action of ours.
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ENTER } from "../../src/protocol/view-constants.ts";
import { eventsOf, heldStep, testApp } from "../support/fixture.ts";
import { root } from "../support/paths.ts";
import { refusal } from "../support/requests.ts";
import { call } from "../support/scripted-model.ts";
import { promptsOf, useViews } from "./support.ts";

const { start, openView } = useViews();
const findingOf = ({ page }) => page.getByRole("textbox", { name: "Finding" });
const holds = (box) => expect.poll(() => box.inputValue());

async function busy() {
  const view = await start();
  const held = heldStep();
  view.model.script(held.step);
  await view.send("Work");
  await held.arrived;
  return view;
}

async function sideWithFinding() {
  const world = await testApp();
  const side = world.app.sideChats.fork(world.chat);
  const view = await openView(world, { chat: side.chat });
  await view.send("Why?");
  await view.see("main[data-status=idle] .answer");
  await view.button("Send This Message Back").last().click();
  await findingOf(view).fill("Mine");
  return { world, side, view };
}

test("a queued prompt or finding that is taken back returns whole, ahead of what is being typed", async () => {
  const view = await busy();
  const long = `Two\nlines ${"long ".repeat(100)}`;
  await view.send(long);
  await view.see(".queued.prompt");
  const release = view.holdRequests();
  await view.button("Remove from Queue").dblclick();
  await view.page.keyboard.type("ne");
  release();
  await holds(view.box).toBe(`${long}\n\nne`);
  await view.page.keyboard.type("xt");
  view.world.app.sideChats.fork(view.chat).sendBack("Found");
  await view.see(".queued.finding");
  await view.button("Remove from Queue").click();
  await holds(view.box).toBe(`Found\n\n${long}\n\nnext`);
});

test("“Not sent” goes once its text is back in the box or sent again, also after a reload", async () => {
  const view = await busy();
  for (const text of ["One", "Two", "Three"]) await view.send(text);
  await expect.poll(() => view.chat.state.queue.length).toBe(3);
  await view.button("Stop").click();
  await view.button("Edit").first().click();
  await holds(view.box).toBe("One");
  await view.send("Two");
  await view.see(".answer");
  await view.page.reload();
  await view.see(".answer");
  expect(await view.texts(".unsent > span:not(.codicon)")).toEqual(["Not sent: Three"]);
});

test("a failed prompt is sent once after a reload, and a double click on Retry is one retry", async () => {
  const view = await start();
  view.model.script(refusal(400, { message: "No." }), refusal(400, { message: "Still no." }));
  await view.send("Once");
  await holds(view.box).toBe("Once");
  await view.page.reload();
  await view.see(".failure");
  await view.box.press("Enter");
  await view.see(".failure", "Still no.");
  const release = view.holdRequests();
  await view.button("Retry").dblclick();
  release();
  await view.see("main[data-status=idle] .answer");
  expect([promptsOf(view.chat), view.model.requests.length]).toEqual([["Once"], 3]);
  expect([await view.texts(".complaint"), await view.box.inputValue()]).toEqual([[], ""]);
});

test("“No model” goes once there is one", async () => {
  const view = await start({ settings: { model: "" } });
  await view.send("Hello");
  await view.see(".failure", "No model");
  await view.world.ports.settings.update("model", "test/scripted");
  await view.see(".model-set");
  await view.button("Retry").click();
  await view.see(".answer");
  expect([await view.texts(".failure, .model-set"), promptsOf(view.chat)]).toEqual([[], ["Hello"]]);
});

test("a finding and the very last key survive Send This Message Back, closing and promotion", async () => {
  const { world, side, view } = await sideWithFinding();
  await view.button("Send This Message Back").last().click();
  expect(await findingOf(view).inputValue()).toBe("Mine\n\nDone.");
  await view.box.pressSequentially("Half");
  await view.drawn();
  await view.close();
  await world.app.sideChats.close(side.id);
  const again = await openView(world, { chat: (await world.app.sideChats.reopen()).chat });
  expect([await again.box.inputValue(), await findingOf(again).inputValue()]).toEqual(["Half", "Mine\n\nDone."]);
  const main = await openView(world);
  main.connection.show(await world.app.sideChats.promote(side.id));
  await holds(main.box).toBe("Mine\n\nDone.\n\nHalf");
});

test("after a reload the newer copy of a draft wins, and a sent prompt stays sent", async () => {
  const view = await start();
  const state = () => view.page.evaluate(() => sessionStorage.state);
  /** The editor had saved the view's state only up to `older`. */
  async function reloadWith(older: string) {
    await view.drawn();
    await view.world.reload();
    const next = await openView(view.world);
    await next.page.evaluate((text) => sessionStorage.setItem("state", text), older);
    await next.page.reload();
    await next.see(".usage-line .button");
    return next;
  }
  await view.box.fill("Half");
  const older = await state();
  await view.box.pressSequentially(" a thought");
  const second = await reloadWith(older);
  expect(await second.box.inputValue()).toBe("Half a thought");
  await second.box.press("Enter");
  await second.see(".answer");
  await view.world.reload();
  expect(view.world.app.drafts.read(view.chat.id)).toMatchObject({ text: "" });
  await view.world.app.chats.delete(view.chat.id);
  expect(readdirSync(join(view.world.storage, "drafts"))).toEqual([]);
});

test("two windows on one chat each keep their own draft", async () => {
  const first = await start();
  const second = await openView(first.world);
  await first.box.fill("In the first");
  await second.box.fill("In the second");
  await expect.poll(() => first.world.app.drafts.read(first.chat.id)?.text).toBe("In the second");
  await first.page.reload();
  await holds(first.box).toBe("In the first");
});

test("a draft that version 1 stored opens", async () => {
  const world = await testApp();
  cpSync(join(root, "test/fixtures/drafts/v1"), join(world.storage, "drafts"), { recursive: true });
  const view = await openView(world, { chat: world.app.chats.create({ id: "chat" }) });
  await holds(view.box).toBe("The cache is stale.\n\nWhy the cache?");
});

test("an answer that was being typed moves to the message box when its question goes", async () => {
  const view = await start();
  view.model.script(call("ask_user", { question: "Where?" }));
  await view.send("Ask me");
  await view.page.getByRole("textbox", { name: "Answer" }).pressSequentially("In the ");
  await view.chat.stop();
  await holds(view.box).toBe("In the ");
  await view.page.keyboard.type("cart");
  expect(await view.box.inputValue()).toBe("In the cart");
});

test("keys from elsewhere go ahead of those typed since, and each Enter sends", async () => {
  const view = await start();
  let deliver!: (text: string) => void;
  const typed = new Promise<string>((resolve) => (deliver = resolve));
  view.connection.takeKeys({ open: true, typed, close() {} }, () => {});
  await view.see("textarea:focus");
  await expect.poll(() => view.sent.filter(({ method }) => method === "focus").length).toBeGreaterThan(1);
  await view.page.keyboard.type("wo\nthr");
  deliver(`one${ENTER}t`);
  await expect.poll(() => promptsOf(view.chat)).toEqual(["one", "two"]);
  await view.page.keyboard.type("ee");
  expect(await view.box.inputValue()).toBe("three");
});

test("what is typed right after /new goes to the new chat", async () => {
  const world = await testApp();
  const next = world.app.chats.create();
  const view = await openView(world, { handlers: { send: (_, __, connection) => connection.show(next) } });
  const release = view.holdRequests();
  await view.send("/new ");
  await view.page.keyboard.type("hel");
  release();
  await view.see(`[data-session="${next.id}"]`);
  await view.page.keyboard.type("lo");
  expect(await view.box.inputValue()).toBe("hello");
  view.connection.show(world.chat);
  await holds(view.box).toBe("");
  expect(eventsOf(world.chat, "user")).toEqual([]);
});
