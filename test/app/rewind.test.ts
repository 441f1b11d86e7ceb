import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planRewind, rewind } from "../../src/app/rewind.ts";
import { eventsOf, testApp } from "../support/fixture.ts";
import { call } from "../support/scripted-model.ts";

const lines = (...words) => `${words.join("\n\n\n\n\n")}\n`;

async function editedTwice() {
  const world = await testApp({ files: { "a.txt": lines("one", "two", "three") } });
  const edit = (oldText, newText) => call("edit", { path: "a.txt", oldText, newText });
  world.model.script(edit("one", "ONE"), "First done.");
  await world.chat.send({ text: "First" });
  world.model.script(edit("two", "TWO"), call("write", { path: "new.txt", content: "new" }), "Second done.");
  await world.chat.send({ text: "Second" });
  return { world, second: eventsOf(world.chat, "user")[1].seq };
}

test("a rewind restores chat and files, keeps the user's later edit, and survives a reload", async () => {
  const { world, second } = await editedTwice();
  writeFileSync(join(world.workspace, "a.txt"), lines("ONE", "TWO", "mine"));
  expect(await rewind(world.app.files, world.chat, second)).toMatchObject({ prompt: "Second", conflicts: [] });
  expect(world.read("a.txt")).toBe(lines("ONE", "two", "mine"));
  expect(existsSync(join(world.workspace, "new.txt"))).toBe(false);
  await world.reload();
  await world.chat.send({ text: "Third" });
  expect(JSON.stringify(world.model.requests.at(-1))).toMatch(/First done/);
  expect(JSON.stringify(world.model.requests.at(-1))).not.toMatch(/Second/);
});

test("a file that the user changed in the same place is left and named", async () => {
  const { world, second } = await editedTwice();
  writeFileSync(join(world.workspace, "a.txt"), lines("ONE", "mine", "three"));
  await rewind(world.app.files, world.chat, second);
  expect(world.read("a.txt")).toBe(lines("ONE", "mine", "three"));
  expect(eventsOf(world.chat, "notice").at(-1).text).toMatch(/left as they are: .*a\.txt/);
});

test("the plan names what cannot be undone, and only a prompt can be rewound to", async () => {
  const world = await testApp();
  await world.callTool("shell", { command: "true" });
  const [{ seq }] = eventsOf(world.chat, "user");
  expect(planRewind(world.chat, seq).lasting).toMatch(/cannot be undone: shell \(1\)/);
  expect(() => planRewind(world.chat, seq + 1)).toThrow(/only to one of its own prompts/);
});
