// The focus moves when the user acts, and never when the extension answers.
import { expect, test } from "vitest";
import { eventsOf, testApp } from "../support/fixture.ts";
import { promptsOf, useViews } from "./support.ts";

const { start, openView } = useViews();

const focused = ({ page }) =>
  page.evaluate(() => document.activeElement!.getAttribute("aria-label") ?? document.activeElement!.textContent);

async function editingFinding() {
  const world = await testApp();
  const { chat } = world.app.sideChats.fork(world.chat);
  const view = await openView(world, { chat });
  await view.send("Why?");
  await view.see("main[data-status=idle] .answer");
  await view.button("Send This Message Back").last().click();
  return { ...view, world, chat, finding: view.page.getByRole("textbox", { name: "Finding" }) };
}

test("what is typed right after a finding is sent reaches the message box whole", async () => {
  const view = await editingFinding();
  const release = view.holdRequests();
  await view.page.keyboard.press("Control+Enter");
  await view.page.keyboard.type("And wh");
  release();
  await view.see(".notice");
  await view.page.keyboard.type("y?\n");
  await expect.poll(() => promptsOf(view.chat)).toEqual(["Why?", "And why?"]);
  expect(eventsOf(view.world.chat, "queued")).toHaveLength(1);
});

test("the reply to a finding leaves the focus where the user has put it since", async () => {
  const view = await editingFinding();
  const release = view.holdRequests();
  await view.button("Send to Main Chat").click();
  await view.button("Promote").focus();
  release();
  await view.see(".notice");
  await view.finding.waitFor({ state: "detached" });
  expect(await focused(view)).toBe("Promote");
});

test("a refused finding comes back, ahead of a newer one, and takes no keys", async () => {
  const view = await editingFinding();
  const tooLong = "x".repeat(100_001);
  await view.finding.fill(tooLong);
  const release = view.holdRequests();
  await view.button("Send to Main Chat").click();
  await view.button("Send This Message Back").last().click();
  await view.box.click();
  release();
  await view.see(".complaint");
  await expect.poll(async () => (await view.finding.inputValue()).replace(tooLong, "Refused")).toBe("Refused\n\nDone.");
  expect(await focused(view)).toBe("Message");
});

test("a finding takes the focus when it is opened, gives it back when cancelled, and leaves it after a reload", async () => {
  const view = await editingFinding();
  expect(await focused(view)).toBe("Finding");
  const release = view.holdRequests();
  await view.page.reload();
  await view.box.pressSequentially("Ear");
  release();
  await view.finding.waitFor();
  await view.page.keyboard.type("ly");
  expect(await view.box.inputValue()).toBe("Early");
  await view.button("Cancel").click();
  expect(await focused(view)).toBe("Message");
  await view.button("Send Back").click();
  expect(await focused(view)).toBe("Finding");
});

test("a rewind that ends late gives the prompt back and leaves the focus", async () => {
  const view = await start();
  await view.send("First");
  await view.see("main[data-status=idle] .answer");
  const release = view.holdRequests();
  await view.button(/^Rewind/).click();
  await view.button("Reasoning: default").focus();
  release();
  await expect.poll(() => view.box.inputValue()).toBe("First");
  expect(await focused(view)).toBe("Reasoning: default");
});
