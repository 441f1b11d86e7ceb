import { expect, test } from "vitest";
import { workspaceWith } from "../tools/files/support.ts";

test("a mentioned folder names all of 300 files, and of 3,000 as many as fit, with a count", async () => {
  const filesIn = (folder: string, length: number) => Array.from({ length }, (_, index) => [`${folder}/${index}`, ""]);
  const { app } = await workspaceWith(Object.fromEntries([...filesIn("full", 300), ...filesIn("over", 3_000)]));
  const lines = async (mention: string) => (await app.files.attach(app.workspace, mention)).text.split("\n");
  expect(await lines("full/")).toHaveLength(300);
  expect((await lines("over/")).slice(300)).toEqual(["[3000 files in all. List more with search.]"]);
});

test("a mentioned file of 2,000 lines is whole, and one of 200,000 is cut and says so", async () => {
  const { app } = await workspaceWith({ full: "x\n".repeat(2_000), over: "x\n".repeat(200_000) });
  expect((await app.files.attach(app.workspace, "full")).text).toMatch(/\n2000\tx$/);
  expect((await app.files.attach(app.workspace, "over")).text).toMatch(/\n2000\tx\n\[Lines 1-2000 of 200000\./);
});

test.each([
  [32_000, ""],
  [3_200_000, "[Cut after 32000 characters. Read the file for the rest.]\n"],
])("of instructions with %i characters, the model gets 32,000", async (length, note) => {
  const { chat, model } = await workspaceWith({ "AGENTS.md": "x".repeat(length) });
  await chat.send({ text: "Hi" });
  const [, kept, rest] = /">\n(x+)\n(.*?)<\/instructions>/s.exec(model.requests[0].messages[0].content);
  expect([kept.length, rest]).toEqual([32_000, note]);
});

test("an image of 3.75 MB is shown, and one of 15 MB is refused for its size", async () => {
  const png = (size: number) => Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex")], size);
  const { callTool } = await workspaceWith({ "full.png": png(3_750_000), "over.png": png(15_000_000) });
  expect(await callTool("read", { path: "over.png" })).toMatchObject({
    ok: false,
    text: "over.png is an image of 15000000 bytes, over the limit of 3.75 MB. Scale it down.",
  });
  const { images } = await callTool("read", { path: "full.png" });
  expect(Buffer.byteLength(images[0].data, "base64")).toBe(3_750_000);
});
