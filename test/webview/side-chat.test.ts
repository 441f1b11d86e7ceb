import { expect, test } from "vitest";
import { eventsOf, heldStep } from "../support/fixture.ts";
import { call } from "../support/scripted-model.ts";
import { useViews } from "./support.ts";

const { start, openView } = useViews();

async function startPair(options = {}) {
  const main = await start(options);
  await main.send("The first question");
  await main.see(".answer");
  const fork = async () => {
    const { chat } = main.world.app.sideChats.fork(main.chat);
    const view = await openView(main.world, { chat });
    return { ...view, chat, finding: view.page.getByRole("textbox", { name: "Finding" }) };
  };
  return { main, model: main.model, fork };
}

test("a side chat shows what it inherited and how its parent stands, and Escape touches only itself", async () => {
  const { main, model, fork } = await startPair({ settings: { access: "read-only" } });
  model.script(call("write", { path: "a.txt", content: "a" }));
  await main.send("Write it");
  await main.see(".approval");
  const side = await fork();
  await side.see(".inheritance", "Inherited 1 turn and the turn in progress");
  await side.see(".parent-state.waiting");
  expect(await side.texts(".message, .approval")).toEqual([]);

  const held = heldStep();
  model.script(held.step);
  await side.send("Why?");
  await held.arrived;
  await side.button("Stop").waitFor();
  await side.box.press("Escape");
  await side.see(".stopped");
  await side.box.press("Escape");
  expect(main.chat.state.approvals).toHaveLength(1);
  await main.button("Allow").click();
  await side.see(".parent-state", "Main chat has finished");

  const usage = { inputTokens: 2_000, outputTokens: 5, cacheReadTokens: 1_900 };
  side.chat.record({ type: "assistant", model: "test/scripted", parts: [], usage });
  await side.see(".inheritance", "1.9k tokens cached (95%)");
  await side.button("Show Inherited Messages").click();
  await side.see(".divider");
  expect(await side.texts(".inherited .message")).toEqual(["The first question", "Done.", "Write it"]);
  expect(await side.page.locator(".inherited [aria-label^=Rewind]").count()).toBe(0);
});

test("a drafted finding is edited, survives a reload, and reaches the parent once", async () => {
  const { main, model, fork } = await startPair();
  const side = await fork();
  model.script("It is the cache.", "Summary: the cache.");
  await side.send("Why slow?");
  await side.see(".answer");
  await side.button("Send Back").click();
  await expect.poll(() => side.finding.inputValue()).toBe("Summary: the cache.");
  await side.finding.fill("Mend the cache.");
  await side.page.reload();
  await expect.poll(() => side.finding.inputValue()).toBe("Mend the cache.");
  await side.button("Send to Main Chat").evaluate((button) => [button.click(), button.click()]);
  await side.see(".notice", "The finding waits in the chat “The first question” for your next prompt there.");
  await side.finding.waitFor({ state: "detached" });
  await main.see(".queued.finding", "Mend the cache.");
  await main.send("Go on");
  await main.see(".card.finding");
  expect(await main.texts(".card.finding .markdown")).toEqual(["Mend the cache."]);
  expect(eventsOf(main.chat, "queued")).toHaveLength(1);
});

test("the user's own words win over a slow summary, and any message can be sent back", async () => {
  const { model, fork } = await startPair();
  const side = await fork();
  const held = heldStep();
  model.script("An **answer**.", held.step);
  await side.send("Why?");
  await side.see(".answer");
  side.connection.beginSendBack();
  await held.arrived;
  await side.finding.fill("Mine.");
  await side.see(".send-back", "Send back to the main chat");
  held.release("Too late.");
  await expect.poll(() => side.posted.some((message) => message.includes('"error"'))).toBe(true);
  await side.drawn();
  expect(await side.finding.inputValue()).toBe("Mine.");
  expect(await side.texts(".complaint")).toEqual([]);
  await side.button("Cancel").click();
  await side.button("Send This Message Back").last().click();
  expect(await side.finding.inputValue()).toBe("An **answer**.");
});

test("a side chat starts from a message or from selected text", async () => {
  const { main } = await startPair();
  await main.button("Side Chat from Here").last().click();
  await main.page.locator(".prompt").selectText();
  await main.button("Ask in Side Chat").click();
  const [{ seq }] = eventsOf(main.chat, "assistant");
  await expect
    .poll(() => main.asked)
    .toEqual([
      ["fork", { atSeq: seq, handsOver: true }],
      ["fork", { quote: "The first question", handsOver: true }],
    ]);
});
