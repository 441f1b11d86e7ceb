import { expect, test } from "vitest";
import { testApp } from "../support/fixture.ts";
import { addMessages, nextStream, roomyProvider, section } from "./material.ts";
import { useViews } from "./support.ts";

const { openView } = useViews();

async function startLong(messages: number) {
  const world = await testApp();
  await world.ports.settings.update("providers", roomyProvider(world.model));
  addMessages(world.chat, messages);
  const view = await openView(world);
  const scroller = view.page.getByRole("log");
  return {
    ...view,
    world,
    scroller,
    elements: () => view.page.locator("#root *").count(),
    gap: () => scroller.evaluate((box) => Math.round(box.scrollHeight - box.clientHeight - box.scrollTop)),
    async stream() {
      const streaming = nextStream(world.model);
      await view.send("Go on");
      return streaming;
    },
  };
}

test("text stays where the user scrolled to in mid-stream, and following resumes at the end", async () => {
  const view = await startLong(0);
  const stream = await view.stream();
  for (let number = 1; number <= 6; number++) stream.write(section(number));
  await view.see("h2", "Step 6");
  await expect.poll(view.gap).toBe(0);
  await view.scroller.hover();
  await view.page.mouse.wheel(0, -300);
  await expect.poll(view.gap).toBe(300);
  const top = async () => (await view.page.locator("h2", { hasText: "Step 4" }).boundingBox())!.y;
  const before = await top();
  for (let number = 7; number <= 9; number++) stream.write(section(number));
  await view.see("h2", "Step 9");
  await view.drawn();
  expect(await top()).toBe(before);

  await view.page.mouse.wheel(0, 10_000);
  await view.button("Scroll to the End").waitFor({ state: "detached" });
  stream.write(section(10));
  await view.see("h2", "Step 10");
  await expect.poll(view.gap).toBe(0);

  await view.page.mouse.wheel(0, -300);
  await expect.poll(view.gap).toBe(300);
  const beforeEnd = await top();
  stream.end();
  await view.see(".answer");
  await view.drawn();
  expect(await top()).toBe(beforeEnd);
  await view.button("Scroll to the End").click();
  await expect.poll(view.gap).toBe(0);
});

test("after 5,000 messages a reply costs only its own bytes, and its elements level off", async () => {
  const view = await startLong(5_000);
  expect(view.posted.join("").length).toBeLessThan(30_000);
  const stream = await view.stream();
  await view.see(".user", "Go on");
  view.posted.length = 0;
  let written = 0;
  for (let number = 1; number <= 250; number++) {
    written += section(number).length;
    stream.write(section(number));
    if (number % 50 === 0) await view.see("h2", `Step ${number}`);
  }
  expect(view.posted.join("").length).toBeLessThan(1.2 * written + 120 * view.posted.length + 1_000);
  // All 250 sections would be over 9,000.
  await expect.poll(view.elements).toBeLessThan(1_500);
  expect((await view.texts(".streaming")).join()).toContain("step1(lines");
  await view.page.locator(".streaming .chunk").first().scrollIntoViewIfNeeded();
  await view.see("h2", /^Step 1$/);
});

test("earlier pages arrive above what is being read, and are let go of back at the end", async () => {
  const view = await startLong(600);
  const first = () => view.page.locator(".row").first().textContent();
  for (const turn of [271, 241, 211]) {
    expect(await first()).toBe(`Prompt ${turn}`);
    const row = (await view.page.$(".row"))!;
    const top = await view.scroller.evaluate((box) => {
      box.scrollTop = 0;
      return box.querySelector(".row")!.getBoundingClientRect().top;
    });
    await expect.poll(first).toBe(`Prompt ${turn - 30}`);
    await view.drawn();
    expect(Math.abs((await row.boundingBox())!.y - top)).toBeLessThan(2);
  }
  await view.send("Back to the end");
  await view.see(".answer", "Done.");
  await expect.poll(view.gap).toBe(0);
  expect(await view.page.locator(".row").count()).toBeLessThan(125);
  await view.button("Show Earlier Messages").waitFor();
});

test("one long list levels off too, and keeps its numbers", async () => {
  const view = await startLong(0);
  const stream = await view.stream();
  for (let number = 1; number <= 2_000; number++) stream.write(`${number}. item **${number}**\n`);
  await view.see("ol[start='1951'] li:last-child", "item 2000");
  await expect.poll(view.elements).toBeLessThan(800);
});

test("an event that cannot be shown costs only its own row", async () => {
  const view = await startLong(2);
  view.world.chat.record({ type: "submitted" });
  view.world.chat.record({ type: "notice", level: "info", text: "Still here." });
  await view.see(".notice", "This part of the chat cannot be shown");
  await view.see(".notice", "Still here.");
  expect(await view.texts(".prompt")).toEqual(["Prompt 1"]);
});
