import { expect, test } from "vitest";
import { call } from "../support/scripted-model.ts";
import { seriousFindings } from "./axe.ts";
import { section } from "./material.ts";
import { useViews } from "./support.ts";

const { start, openView } = useViews();
// There is no theme here. The editor test checks contrast in the real ones.
const RULES = { "color-contrast": { enabled: false } };
const LONG = "a-name-without-any-place-to-break".repeat(4);

async function check({ page }) {
  expect(await seriousFindings(page, RULES)).toEqual([]);
  const outside = await page
    .locator("button, textarea, .message, .ask, .usage")
    .evaluateAll((elements) =>
      elements
        .filter((element) => element.getBoundingClientRect().right > innerWidth)
        .map(({ outerHTML }) => outerHTML),
    );
  expect(outside).toEqual([]);
}

test("at 300 px every control is in view and axe finds nothing serious", async () => {
  const main = await start({ view: { width: 300 }, settings: { model: `test/${LONG}` } });
  await check(main);
  const calls = [
    ["write", { path: `${LONG}.txt`, content: LONG }],
    ["set_tasks", { tasks: [{ text: LONG }] }],
  ];
  main.model.script({ text: section(1), calls }, call("shell", { command: LONG, network: true }));
  await main.send(LONG);
  await main.see(".approval");
  await main.send(LONG);
  await main.see(".queued");
  for (const line of await main.page.locator(".fold-line").all()) await line.click();
  await main.box.fill("/");
  await main.see("[role=option]");
  await check(main);

  const side = await openView(main.world, { chat: main.world.app.sideChats.fork(main.chat).chat, width: 300 });
  main.model.script({ text: "Hm.", calls: [["ask_user", { question: LONG, options: [LONG] }]] });
  await side.send("Why?");
  await side.see(".question");
  await side.button("Send This Message Back").first().click();
  await check(side);
});

test("an approval is answered from the keyboard, which then is back in the message box", async () => {
  const { world, model, page, send, see } = await start({ settings: { access: "read-only" } });
  model.script(call("write", { path: "a.txt", content: "a" }));
  await send("Write it");
  await see(".approval");
  await see(".announcer", "Approval needed");
  for (const key of ["Shift+Tab", "Shift+Tab", "Enter"]) await page.keyboard.press(key);
  await see(".answer");
  expect(world.read("a.txt")).toBe("a");
  expect(await page.evaluate(() => document.activeElement!.ariaLabel)).toBe("Message");
});
