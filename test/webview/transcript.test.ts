import { expect, test } from "vitest";
import { useViews } from "./support.ts";

const { start } = useViews();

test("Find steps through its matches, and Escape returns to the message box", async () => {
  const view = await start();
  view.model.script(`A (cart)\n\n${"Filler.\n\n".repeat(80)}Another (CART)`);
  await view.send("Go");
  await view.see("main[data-status=idle] .answer");
  const current = () => view.page.evaluate(() => `${[...CSS.highlights.get("current-match")]}`);
  await view.box.press("ControlOrMeta+f");
  await view.page.keyboard.type("(cart");
  await view.see(".find", "1 of 2");
  expect([await current(), await view.page.locator(".scroller").evaluate((one) => one.scrollTop)]).toEqual([
    "(cart",
    0,
  ]);
  await view.page.keyboard.press("Shift+Enter");
  await view.see(".find", "2 of 2");
  expect(await current()).toBe("(CART");
  await view.page.keyboard.press("Escape");
  await view.page.keyboard.type("On");
  expect(await view.box.inputValue()).toBe("On");
});

test("a wide table scrolls in place of squeezing its columns", async () => {
  const view = await start({ view: { width: 300 } });
  const row = `|${" some words in a cell |".repeat(6)}\n`;
  view.model.script(`${row}|${"---|".repeat(6)}\n${row}`);
  await view.send("Table");
  await view.see(".answer td");
  expect((await view.page.locator("td").first().boundingBox())!.height).toBeLessThan(35);
  expect(await view.page.locator(".scroller").evaluate((one) => one.scrollWidth - one.clientWidth)).toBe(0);
});
