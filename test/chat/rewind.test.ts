import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deferred } from "../../src/base/async.ts";
import { planRewind, rewind, undoLast } from "../../src/chat/rewind.ts";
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
  expect(await rewind(world.app.files.review, world.chat, { seq: second })).toMatchObject({
    prompt: "Second",
    left: [],
  });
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
  await rewind(world.app.files.review, world.chat, { seq: second });
  expect(world.read("a.txt")).toBe(lines("ONE", "mine", "three"));
  expect(eventsOf(world.chat, "notice").at(-1).text).toMatch(/Not restored: 1 file\. a\.txt was changed again/);
});

test("the plan names what stays done, and only a prompt or the start of its turn can be rewound to", async () => {
  const { app, chat, callTool } = await testApp();
  const plan = (seq?: number) => planRewind(app.files.review, chat, seq);
  await expect(plan()).rejects.toThrow("no prompt to take back");
  await callTool("shell", { command: "true" });
  const [{ seq }] = eventsOf(chat, "user");
  expect((await plan(seq)).lasting).toMatch(/leaves alone commits .* ignored folders, .* outside the workspace/);
  expect((await plan(eventsOf(chat, "turn-start")[0].seq)).seq).toBe(seq);
  await expect(plan(seq + 1)).rejects.toThrow(/only to one of its own prompts/);
});

test("the plan names the files with changes that the user has kept", async () => {
  const { world, second } = await editedTwice();
  const [{ review }, path] = [world.app.files, join(world.workspace, "a.txt")];
  const keepFirst = async () => review.keep(world.chat, path, (await review.describe(world.chat, path)).hunks[0].id);
  await keepFirst();
  expect((await planRewind(review, world.chat, second)).kept).toEqual([]);
  await keepFirst();
  expect((await planRewind(review, world.chat, second)).kept).toEqual([path]);
});

test("undoing rewinds brings back their messages and files in turn, also after a reload", async () => {
  const { world } = await editedTwice();
  await world.callTool("shell", { command: "true" });
  for (let count = 0; count < 3; count++) await rewind(world.app.files.review, world.chat);
  await world.reload();
  for (let count = 0; count < 3; count++) await undoLast(world.app.files.review, world.chat);
  await world.reload();
  expect([world.read("a.txt"), world.read("new.txt")]).toEqual([lines("ONE", "TWO", "three"), "new"]);
  await world.chat.send({ text: "Next" });
  const request = JSON.stringify(world.model.requests.at(-1));
  expect(request).toMatch(/First done.*Second done.*Call shell/);
  expect(request).not.toContain("took back");
  await rewind(world.app.files.review, world.chat, { seq: eventsOf(world.chat, "user")[1].seq });
  expect(world.read("a.txt")).toBe(lines("ONE", "two", "three"));
});

test("undoing a rewind after the chat has gone on brings back the files alone, and says so", async () => {
  const { world } = await editedTwice();
  await rewind(world.app.files.review, world.chat);
  await world.chat.send({ text: "Third" });
  await undoLast(world.app.files.review, world.chat);
  expect(eventsOf(world.chat, "user").map(({ text }) => text)).toEqual(["First", "Third"]);
  expect([world.read("new.txt"), eventsOf(world.chat, "notice").at(-1).text]).toEqual([
    "new",
    expect.stringContaining("messages stay out"),
  ]);
});

test("a finding that arrived in a rewound turn waits for the next prompt again", async () => {
  const { app, chat, model } = await testApp({ files: { "a.txt": "a" } });
  model.script(() => {
    app.sideChats.fork(chat).sendBack("The cause is the cache");
    return call("read", { path: "a.txt" });
  });
  await chat.send({ text: "First" });
  await rewind(app.files.review, chat);
  await chat.send({ text: "Again" });
  expect(JSON.stringify(model.requests.at(-1)).match(/The cause is the cache/g)).toHaveLength(1);
});

test("a rewind waits for a background task to stop, and takes back what it wrote last", async () => {
  const { app, chat, model, workspace } = await testApp();
  await chat.send({ text: "First" });
  const path = join(workspace, "late.txt");
  const { writeTool, arrived } = slowToStop(chat.lastTools.find(({ name }) => name === "write"));
  chat.lastTools = [writeTool];
  model.script(call("write", { path, content: "x" }));
  const task = app.chats.tasks.start(chat, "Write it", "call");
  await arrived;
  await rewind(app.files.review, chat);
  await task.done;
  expect(existsSync(path)).toBe(false);
});

/** A write that is under way when Stop comes. */
function slowToStop(tool) {
  const arrival = deferred();
  const prepare = async (args, context) => {
    const prepared = await tool.prepare(args, { ...context, signal: new AbortController().signal });
    const run = async (grant) => {
      arrival.resolve();
      await once(context.signal, "abort");
      return prepared.run(grant);
    };
    return { need: prepared.need, run };
  };
  return { writeTool: { ...tool, prepare }, arrived: arrival.promise };
}
