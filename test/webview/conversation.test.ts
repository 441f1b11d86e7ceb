import { expect, test } from "vitest";
import { call } from "../support/scripted-model.ts";
import { nextStream, useViews } from "./support.ts";

const { start } = useViews();

test("a reply is shown as it streams, and keeps its elements when it is logged", async () => {
  const { model, page, send, see, texts, box } = await start();
  const streaming = nextStream(model);
  await send("Hello");
  const stream = await streaming;
  stream.think("Weighing it up.");
  await see(".reasoning", "Thinking");
  stream.write("Some **bold**");
  await see(".streaming strong", "bold");
  const bold = await page.$(".streaming strong");
  stream.write(" text.");
  stream.end();
  await see(".answer", "Some bold text.");
  expect(await bold!.evaluate((element) => element.isConnected)).toBe(true);
  expect(await texts(".user .prompt")).toEqual(["Hello"]);
  expect(await box.inputValue()).toBe("");
  expect(await texts(".reasoning .markdown")).toEqual([]);
  await page.getByRole("button", { name: "Reasoning", exact: true }).click();
  await see(".reasoning .markdown", "Weighing it up.");
});

test("an edit is approved from its diff, folds to one line and leads to review", async () => {
  const { world, model, page, send, see, texts, button, asked } = await start({
    settings: { access: "read-only" },
    files: { "a.txt": "one\ntwo\n" },
  });
  model.script(call("read", { path: "a.txt" }));
  model.script(
    { text: "Let me fix it.", calls: [["edit", { path: "a.txt", oldText: "two", newText: "2" }]] },
    "Fixed.",
  );
  await send("Fix it");
  await see(".approval", "This chat has read-only access.");
  expect(await texts(".approval :is(.added, .removed)")).toEqual(["-two\n", "+2\n"]);
  await button("Allow").click();
  await see(".answer", "Fixed.");
  expect(world.read("a.txt")).toBe("one\n2\n");
  expect(await texts(".preamble")).toEqual(["Let me fix it."]);
  expect(await texts(".answer")).toEqual(["Fixed."]);
  expect(await texts(".diff")).toEqual([]);
  await page.getByRole("button", { name: "Edit a.txt +1 −1" }).click();
  await see(".tool .diff", "+2");
  await see(".changes", "1 file changed");
  await button("Review").click();
  await expect.poll(() => asked).toEqual([["act", { action: "review" }]]);
});
