import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { MAX_OPEN_SIDE_CHATS } from "../../../src/chat/side/side-chats.ts";
import { Launcher } from "../../../src/shell/launcher.ts";
import { eventsOf, heldStep, testApp } from "../../support/fixture.ts";
import { unpairedCalls } from "../../support/requests.ts";
import { call, lastText, sendChunk, textOf } from "../../support/scripted-model.ts";

const write = (path = "a.txt") => ({ path, content: "x" });
const whole = (body) => body.messages.map(textOf).join("\n");
const occurrences = (body, text) => whole(body).split(text).length - 1;

async function forked(options = {}) {
  const world = await testApp(options);
  world.model.script("It uses a queue.");
  await world.chat.send({ text: "How does it work?" });
  return Object.assign(world, { side: world.app.sideChats.fork(world.chat) });
}

test("a fork in the middle of a command is valid, marks the call as the parent's and leaves its history", async () => {
  const { app, chat, model } = await forked();
  model.script(call("shell", { command: "echo started; sleep 30", yieldMs: 60_000 }));
  void chat.send({ text: "Wait for the build" });
  await expect.poll(() => chat.live.outputOf(chat.state.openCalls[0]?.id)).toContain("started");
  const conversation = () => JSON.stringify(chat.events().filter(({ type }) => type !== "usage"));
  const history = conversation();
  model.script("To wait.");
  expect((await app.sideChats.fork(chat).chat.send({ text: "why that command?" })).reply).toBe("To wait.");
  const request = model.requests.at(-1);
  expect(unpairedCalls(request)).toEqual([]);
  expect(whole(request)).toMatch(
    /It uses a queue.*Wait for the build.*Do not continue it.*not yours to answer.*sleep 30.*started.*why that command\?$/s,
  );
  expect(conversation()).toBe(history);
  expect(chat.running).toBe(true);
});

test("its first request repeats the parent's byte for byte, and its own instructions come last", async () => {
  const { model, side, ports } = await forked();
  await ports.settings.update("sideChat.access", "read-only");
  await side.chat.send({ text: "Why?" });
  const [{ messages: settled, ...parent }, { messages, ...fork }] = model.requests;
  expect(JSON.stringify(fork)).toBe(JSON.stringify(parent));
  expect(JSON.stringify(messages.slice(0, settled.length))).toBe(JSON.stringify(settled));
  expect(whole({ messages: messages.slice(settled.length) })).toMatch(/^It uses a queue.*side chat.*Why\?$/s);
  expect(side.chat.identity.cacheKey).toBe(side.parent.id);
});

test("a read-only side chat is refused at dispatch, and the preamble is not its answer", async () => {
  const { model, side, workspace } = await forked({ settings: { "sideChat.access": "read-only" } });
  model.script({ text: "Let me check", calls: [["write", write()]] }, "I may only read.");
  expect((await side.chat.send({ text: "Try it" })).reply).toBe("I may only read.");
  expect(model.results()[0]).toMatch(/Refused: this side chat is read-only/);
  expect(readdirSync(workspace)).toEqual([]);
});

test("a read-only side chat's commands cannot write, even where the command does not show it", async () => {
  const world = await forked({ settings: { "sideChat.access": "read-only", access: "danger-full-access" } });
  await world.callTool("shell", { command: `python3 -c "open('a.txt','w')"` }, world.side.chat);
  expect(world.model.results()[0]).toMatch(/Read-only file system/);
  expect(existsSync(join(world.workspace, "a.txt"))).toBe(false);
});

test("by default the first write asks once", async () => {
  const world = await forked();
  const requests = world.answerApprovals("allow", world.side.chat);
  await world.callTool("write", write("a.txt"), world.side.chat);
  await world.callTool("write", write("b.txt"), world.side.chat);
  expect(requests).toHaveLength(1);
  expect(world.read("b.txt")).toBe("x");
});

test("it never exceeds its parent's access, even with approval", async () => {
  const world = await forked({ settings: { "sideChat.access": "inherit", access: "read-only" } });
  world.answerApprovals("allow", world.side.chat);
  expect((await world.callTool("write", write(), world.side.chat)).text).toMatch(
    /never has more access than its parent/,
  );
});

test("it warns before editing a file that the parent changed in its running turn", async () => {
  const world = await forked({ settings: { "sideChat.access": "inherit" } });
  const held = heldStep();
  world.model.script(call("write", write()), held.step);
  void world.chat.send({ text: "Write it" });
  await held.arrived;
  const requests = world.answerApprovals("deny", world.side.chat);
  await world.callTool("edit", { path: "a.txt", oldText: "x", newText: "y" }, world.side.chat);
  expect(requests[0].reasons.join()).toMatch(/main chat has changed this file/);
});

test("each prompt brings the parent's progress since the last, once", async () => {
  const world = await forked();
  const { model, side } = world;
  await side.chat.send({ text: "Why?" });
  await world.callTool("write", write("progress.txt"));
  await side.chat.send({ text: "What is it doing now?" });
  await side.chat.send({ text: "And now?" });
  expect(occurrences(model.requests[1], 'kind="digest"')).toBe(0);
  expect(occurrences(model.requests.at(-1), 'kind="digest"')).toBe(1);
  expect(whole(model.requests.at(-1))).toMatch(/It called write.*progress\.txt/);
});

test("what it is about is read again for each prompt", async () => {
  const { app, chat, model } = await testApp();
  let text = "compiling";
  const subject = async () => ({ label: "Terminal", text });
  const side = app.sideChats.fork(chat, { subject, about: await subject() });
  await side.chat.send({ text: "What is this?" });
  text = "error TS2322";
  await side.chat.send({ text: "And now?" });
  expect(occurrences(model.requests[1], "compiling")).toBe(1);
  expect(whole(model.requests[1])).toMatch(/TS2322.*And now\?$/s);
});

test("one from an earlier message knows nothing after it, and can use another model", async () => {
  const { app, chat, model } = await forked();
  await chat.send({ text: "A later secret" });
  const side = app.sideChats.fork(chat, { atSeq: eventsOf(chat, "assistant")[0].seq, model: "test/other" });
  await side.chat.send({ text: "Why?" });
  expect(model.requests.at(-1).model).toBe("other");
  expect(whole(model.requests.at(-1))).toContain("It uses a queue.");
  expect(whole(model.requests.at(-1))).not.toContain("A later secret");
});

test("a finding reaches a running parent between steps, and an idle one with its next prompt, once", async () => {
  const { chat, model, side } = await forked({ files: { "a.txt": "a" } });
  side.sendBack("Finding one");
  expect(chat.running).toBe(false);
  const held = heldStep();
  model.script(held.step);
  const turn = chat.send({ text: "Go on" });
  expect(whole(await held.arrived)).toMatch(/From a side chat.*Finding one.*Go on$/s);
  side.sendBack("Finding two");
  held.release(call("read", { path: "a.txt" }));
  await turn;
  expect(lastText(model.requests.at(-1))).toContain("Finding two");
  await chat.send({ text: "More" });
  expect(["Finding one", "Finding two"].map((text) => occurrences(model.requests.at(-1), text))).toEqual([1, 1]);
  expect(() => side.sendBack(" ")).toThrow(/nothing to send back/);
});

test("a drafted summary does not join the chat", async () => {
  const { model, side } = await forked();
  await side.chat.send({ text: "Why?" });
  model.script("A drafted finding.");
  expect(await side.draftFinding(new AbortController().signal)).toBe("A drafted finding.");
  await side.chat.send({ text: "More" });
  expect(whole(model.requests.at(-1))).not.toContain("A drafted finding.");
});

test("closing cancels its turn and ends its processes, and touches nothing of the parent's", async () => {
  const world = await forked({ settings: { "shell.rules": { ask: ["git push"] } } });
  const { app, chat, model, side } = world;
  await world.callTool("shell", { command: "sleep 300", background: true });
  await world.callTool("shell", { command: "sleep 301", background: true }, side.chat);
  model.script(call("shell", { command: "git push" }));
  void chat.send({ text: "Push" });
  await expect.poll(() => chat.state.approvals.length).toBe(1);
  const held = heldStep();
  model.script(held.step);
  const turn = side.chat.send({ text: "Why?" });
  await held.arrived;
  await app.sideChats.close(side.id);
  expect((await turn).reason).toBe("cancelled");
  await expect.poll(() => app.terminals.describeRunning(side.id)).not.toContain("sleep 301");
  expect(await app.terminals.describeRunning(chat.id)).toContain("sleep 300");
  expect(chat.state.approvals).toHaveLength(1);
});

test("after an hour it answers two prompts in order, and can hand an answer back", async () => {
  const { chat, model, side } = await forked();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
  onTestFinished(() => void vi.useRealTimers());
  const held = heldStep();
  model.script(held.step, "Second answer");
  const first = side.chat.send({ text: "One" });
  await held.arrived;
  const second = side.chat.send({ text: "Two" });
  held.release("First answer");
  expect([(await first).reply, (await second).reply]).toEqual(["First answer", "Second answer"]);
  side.sendBack((await second).reply);
  expect(chat.state.queue).toHaveLength(1);
});

test("it is not stored or listed; its scratch copy survives a reload, and closing deletes it", async () => {
  const world = await forked();
  const { id } = world.side;
  world.app.sideChats.keepScratchCopy(world.side);
  await world.side.chat.send({ text: "Why?" });
  await world.reload();
  expect(eventsOf((await world.app.sideChats.get(id)).chat, "user")).toMatchObject([{ text: "Why?" }]);
  expect(await world.app.chats.list()).toMatchObject([{ id: world.chat.id }]);
  await world.app.sideChats.close(id);
  expect(readdirSync(world.storage, { recursive: true }).filter((name) => name.includes(id))).toEqual([]);
});

test("the last five closed can be reopened, newest first", async () => {
  const { app, chat } = await testApp();
  for (let number = 1; number <= 6; number++) {
    const side = app.sideChats.fork(chat);
    await side.chat.send({ text: `Question ${number}` });
    await app.sideChats.close(side.id);
  }
  const reopened = await Promise.all(Array.from({ length: 5 }, async () => (await app.sideChats.reopen()).chat));
  expect(reopened.map(({ state }) => state.title.at(-1)).join("")).toBe("65432");
  expect((await reopened[0].send({ text: "Still there?" })).reason).toBe("completed");
  await expect(async () => app.sideChats.reopen()).rejects.toThrow(/no closed side chat/);
});

test("a promoted one is a stored chat that outlives its parent and may write", async () => {
  const world = await forked({ settings: { "sideChat.access": "read-only" } });
  const { id } = world.side;
  await world.side.chat.send({ text: "Why?" });
  await world.app.sideChats.promote(id);
  await world.app.chats.delete(world.chat.id);
  await world.reload();
  const promoted = await world.app.chats.open(id);
  expect(promoted.state.title).toBe("Why?");
  expect((await world.callTool("write", write(), promoted)).ok).toBe(true);
  expect(whole(world.model.requests.at(-1))).toContain("It uses a queue.");
});

test("too many open side chats are refused", async () => {
  const { app, chat } = await testApp();
  for (let open = 0; open < MAX_OPEN_SIDE_CHATS; open++) app.sideChats.fork(chat);
  expect(() => app.sideChats.fork(chat)).toThrow(/Close one first/);
});

test("one that is closing or being promoted does not come back from its scratch copy", async () => {
  const { app, chat, side, storage } = await forked();
  const { sideChats } = app;
  const promoted = sideChats.fork(chat);
  for (const one of [side, promoted]) sideChats.keepScratchCopy(one);
  const results = await Promise.allSettled([
    sideChats.close(side.id),
    sideChats.get(side.id),
    sideChats.promote(promoted.id),
    sideChats.promote(promoted.id),
    sideChats.get(promoted.id).then(() => sideChats.get(promoted.id)),
  ]);
  expect(results.map(({ reason }) => reason?.code)).toEqual([
    undefined,
    "not-found",
    undefined,
    "not-found",
    "not-found",
  ]);
  expect([sideChats.find(side.id), sideChats.find(promoted.id)]).toEqual([undefined, undefined]);
  expect(readdirSync(join(storage, "side-chats"))).toEqual([]);
});

test("reopening right after closing in mid-turn brings back that one, and it stays open", async () => {
  const { app, model, side } = await forked();
  const held = heldStep();
  model.script(held.step);
  void side.chat.send({ text: "Why?" });
  await held.arrived;
  const closing = app.sideChats.close(side.id);
  const reopened = await app.sideChats.reopen();
  await closing;
  expect(app.sideChats.find(side.id)).toBe(reopened);
});

test("one that runs without a panel after a reload can be shown, and keeps its turn", async () => {
  const world = await forked();
  world.app.sideChats.keepScratchCopy(world.side);
  await world.reload();
  const side = await world.app.sideChats.get(world.side.id);
  const held = heldStep();
  world.model.script(held.step);
  const turn = side.chat.send({ text: "Why?" });
  await held.arrived;
  world.app.sideChats.keepScratchCopy(side);
  held.release("Because.");
  await turn;
  await world.reload();
  expect(eventsOf((await world.app.sideChats.get(side.id)).chat, "assistant")).toHaveLength(1);
});

test("one whose parent was deleted meanwhile says so and leaves nothing behind", async () => {
  const world = await forked();
  const { side } = world;
  world.app.sideChats.keepScratchCopy(side);
  world.chat = world.app.chats.create();
  await world.reload();
  await world.app.chats.delete(side.parent.id);
  await expect(world.app.sideChats.get(side.id)).rejects.toThrow(/has been deleted/);
  expect(await world.app.chats.list()).toMatchObject([{ id: world.chat.id }]);
  expect(readdirSync(join(world.storage, "side-chats"))).toEqual([]);
});

test("a reopened one is not told again what it knew, nor what it was forked to leave out", async () => {
  const { app, chat, model } = await forked();
  await chat.send({ text: "A later secret" });
  const side = app.sideChats.fork(chat, { atSeq: eventsOf(chat, "assistant")[0].seq });
  await side.chat.send({ text: "Why?" });
  await app.sideChats.close(side.id);
  await chat.send({ text: "Fresh news" });
  await (await app.sideChats.reopen()).chat.send({ text: "And now?" });
  expect(whole(model.requests.at(-1))).toContain("Fresh news");
  expect(whole(model.requests.at(-1))).not.toContain("A later secret");
});

test("a digest of several turns names the request that the parent works on, however long that turn is", async () => {
  const { chat, model, side } = await forked({ files: { "a.txt": "word ".repeat(100) } });
  await chat.send({ text: "An old request" });
  model.script({ calls: Array.from({ length: 40 }, () => ["read", { path: "a.txt" }]) });
  await chat.send({ text: "The present request" });
  await side.chat.send({ text: "What is it doing now?" });
  expect(whole(model.requests.at(-1))).toContain("The present request");
});

test("the warning about the parent's file stands until the user allows the edit", async () => {
  const world = await forked({ settings: { "sideChat.access": "inherit" } });
  const held = heldStep();
  world.model.script(call("write", write()), held.step);
  void world.chat.send({ text: "Write it" });
  await held.arrived;
  const { chat } = world.side;
  const answers = ["deny", "allow"];
  chat.onEvent(
    (event) => event.type === "approval" && chat.replies.approve(event.approvalId, answers.shift() ?? "deny"),
  );
  const edit = async (oldText, newText) => (await world.callTool("edit", { path: "a.txt", oldText, newText }, chat)).ok;
  expect([await edit("x", "y"), await edit("x", "y"), await edit("y", "z")]).toEqual([false, true, true]);
  expect(answers).toEqual([]);
});

test("with no sandbox, a read-only side chat cannot write through a background task", async () => {
  const world = await forked({ settings: { "sideChat.access": "read-only", access: "danger-full-access" } });
  vi.spyOn(Launcher.prototype, "missingSandbox").mockResolvedValue("There is no sandbox.");
  onTestFinished(() => void vi.restoreAllMocks());
  world.model.script(call("shell", { command: `python3 -c "open('a.txt','w')"` }));
  await world.app.chats.tasks.start(world.side.chat, "Write it", "call").done;
  expect(world.model.requests.map(whole).join()).toMatch(/Refused: this side chat is read-only/);
});

test("a fork of a chat that the provider counts as half full is not summarized", async () => {
  const world = await testApp();
  const provider = { ...world.model.settings.providers.test, contextWindow: 40_000 };
  await world.ports.settings.update("providers", { test: provider });
  world.model.script({
    raw(response) {
      sendChunk(response, { content: "Seen." }, "stop", { prompt_tokens: 20_000, completion_tokens: 2 });
      response.end("data: [DONE]\n\n");
    },
  });
  await world.chat.send({ text: "        indented\n".repeat(7_000) });
  const { chat } = world.app.sideChats.fork(world.chat);
  await chat.send({ text: "Why?" });
  expect(eventsOf(chat, "compaction")).toEqual([]);
});

test("one that is promoted before its first prompt has a name to be found by", async () => {
  const { app, side } = await forked();
  expect((await app.sideChats.promote(side.id)).state.title).toBe("Fork of How does it work?");
});
