import { expect, test } from "vitest";
import { MAX_PROMPT_CHARS, MAX_QUEUED } from "../../src/chat/turn-queue.ts";
import { eventsOf, heldStep, testApp } from "../support/fixture.ts";
import { refusal, unpairedCalls } from "../support/requests.ts";
import { call, lastText, sendChunk, textOf } from "../support/scripted-model.ts";

test("a turn runs the model's calls and ends with its answer", async () => {
  const { chat, model, read } = await testApp({ files: { "a.txt": "one\n" } });
  model.script(
    call("read", { path: "a.txt" }),
    call("edit", { path: "a.txt", oldText: "one", newText: "two" }),
    "Changed.",
  );
  expect(await chat.send({ text: "Change it" })).toMatchObject({ reason: "completed", reply: "Changed.", steps: 3 });
  expect(read("a.txt")).toBe("two\n");
});

test("in a 50-step turn, and the turn after it, each request begins with the whole previous one", async () => {
  const { chat, model } = await testApp({ files: { "a.txt": "a\n" } });
  for (let step = 1; step < 50; step++) {
    model.script(step % 2 ? call("write", { path: `${step}.txt`, content: "x" }) : call("read", { path: "a.txt" }));
  }
  await chat.send({ text: "Go" });
  await chat.send({ text: "Again" });
  expect(model.requests).toHaveLength(51);
  model.requests.slice(1).forEach(({ messages, ...rest }, index) => {
    const { messages: earlier, ...earlierRest } = model.requests[index];
    expect(JSON.stringify(rest)).toBe(JSON.stringify(earlierRest));
    expect(JSON.stringify(messages.slice(0, earlier.length))).toBe(JSON.stringify(earlier));
  });
});

test.each([
  ["arguments that are not JSON", ["read", '{"path": "a'], /not valid JSON.*Nothing was run/],
  ["a missing argument", ["write", { path: "a" }], /Wrong arguments for write: content/],
  ["an argument of the wrong type", ["read", { path: [7] }], /Wrong arguments for read: path/],
  ["an unknown tool", ["teleport", {}], /no tool named teleport. The tools are: read/],
])("%s gives the model the cause, and the turn goes on", async (_, given, cause) => {
  const { chat, model } = await testApp();
  model.script({ calls: [given] }, "Sorry.");
  expect((await chat.send({ text: "Go" })).reply).toBe("Sorry.");
  expect(model.results()[0]).toMatch(cause);
});

test.each([
  ["no model", { model: "" }, /model/i],
  ["an unknown provider", { model: "nobody/x" }, /nobody/],
  ["a wrong setting", { access: "everything" }, /outrigger\.access/],
])("with %s the turn fails with the cause, keeps the prompt and can be retried", async (_, settings, cause) => {
  const { chat, model, ports } = await testApp({ settings });
  expect((await chat.send({ text: "Keep me" })).error.message).toMatch(cause);
  await ports.settings.update("model", "test/scripted");
  await ports.settings.update("access", undefined);
  expect((await chat.turns.resume()).reason).toBe("completed");
  expect(lastText(model.requests[0])).toBe("Keep me");
});

test("a wrong key is reported in the provider's words, and is not retried", async () => {
  const { chat, model } = await testApp();
  model.script(refusal(401, { message: "Incorrect API key provided" }));
  expect((await chat.send({ text: "Go" })).error.message).toMatch(/Incorrect API key/);
  expect(model.requests).toHaveLength(1);
});

test("a prompt typed during a turn joins it between steps", async () => {
  const { chat, model } = await testApp({ files: { "a.txt": "a" } });
  const first = heldStep();
  model.script(first.step, "Both done.");
  const turn = chat.send({ text: "First" });
  await first.arrived;
  const steering = chat.send({ text: "Also this" });
  expect(chat.state.queue).toHaveLength(1);
  first.release(call("read", { path: "a.txt" }));
  expect((await steering).reply).toBe("Both done.");
  expect((await turn).turn).toBe(1);
  expect(model.requests[1].messages.slice(-2).map(({ role }) => role)).toEqual(["tool", "user"]);
  expect(lastText(model.requests[1])).toBe("Also this");
});

test("a queued prompt can be taken back", async () => {
  const { chat, model } = await testApp();
  const first = heldStep();
  model.script(first.step);
  const turn = chat.send({ text: "First" });
  await first.arrived;
  const second = chat.send({ text: "Never mind" });
  chat.turns.unqueue(chat.state.queue[0].seq);
  first.release("Done.");
  await turn;
  expect((await second).reason).toBe("cancelled");
  expect(model.requests).toHaveLength(1);
});

test("Stop ends a silent stream, keeps its text as incomplete and hands queued prompts back", async () => {
  const { chat, model } = await testApp();
  model.script({ raw: (response) => sendChunk(response, { content: "Half a thou" }) });
  const turn = chat.send({ text: "Go" });
  await expect.poll(() => chat.live.text).toBe("Half a thou");
  void chat.send({ text: "Waiting" });
  await chat.stop();
  expect((await turn).reason).toBe("cancelled");
  expect(eventsOf(chat, "assistant")).toMatchObject([{ incomplete: true, parts: [{ text: "Half a thou" }] }]);
  expect(eventsOf(chat, "unqueued")).toMatchObject([{ unsent: "Waiting" }]);
  expect(chat.running).toBe(false);
});

test("Stop in the second of three calls leaves one result for each, and nothing runs again", async () => {
  const world = await testApp();
  const { chat, model } = world;
  const write = (path) => ["write", { path, content: "x" }];
  model.script({ calls: [write("1.txt"), ["ask_user", { question: "Go on?" }], write("3.txt")] });
  void chat.send({ text: "Go" });
  await expect.poll(() => chat.state.questions.length).toBe(1);
  await chat.stop();
  await chat.send({ text: "go on" });
  expect(unpairedCalls(model.requests[1])).toEqual([]);
  expect(model.results()[2]).toMatch(/Not run/);
  expect(() => world.read("3.txt")).toThrow(/ENOENT/);
});

test("reads in one reply run at once, and a call that writes waits for them", async () => {
  const { app, chat, model } = await testApp();
  const order: string[] = [];
  const tool = (name, parallel) => ({
    name,
    parallel,
    description: name,
    parameters: { type: "object", properties: {} },
    prepare: () => ({
      need: { kind: "none" },
      async run() {
        order.push(`start ${name}`);
        await new Promise((resolve) => setTimeout(resolve, 100));
        order.push(`end ${name}`);
        return { ok: true, text: name };
      },
    }),
  });
  app.chats.environment.tools = async () => [tool("a", true), tool("b", true), tool("w", false)];
  model.script({ calls: ["a", "b", "w"].map((name) => [name, {}]) });
  await chat.send({ text: "Go" });
  expect(order).toEqual(["start a", "start b", "end a", "end b", "start w", "end w"]);
  expect(model.results()).toEqual(["a", "b", "w"]);
});

test("repeating the same failing call ends the turn with a notice", async () => {
  const { chat, model } = await testApp();
  model.fallback = call("read", { path: "missing.txt" });
  expect((await chat.send({ text: "Go" })).error).toMatchObject({ code: "repeated-failure" });
  expect(model.requests).toHaveLength(4);
});

test("a turn stops at the step limit", async () => {
  const { chat, model } = await testApp({ settings: { maxSteps: 3 }, files: { "a.txt": "a" } });
  model.fallback = call("read", { path: "a.txt" });
  expect((await chat.send({ text: "Go" })).error.message).toMatch(/3 steps \(outrigger\.maxSteps\)/);
});

test("a reply that reaches the output limit runs no tool", async () => {
  const world = await testApp();
  const fn = { name: "write", arguments: '{"path":"a","content":"whole"}' };
  world.model.script({
    raw(response) {
      sendChunk(response, { tool_calls: [{ index: 0, id: "c", type: "function", function: fn }] });
      sendChunk(response, {}, "length");
      response.end("data: [DONE]\n\n");
    },
  });
  await world.chat.send({ text: "Go" });
  expect(() => world.read("a")).toThrow(/ENOENT/);
  expect(textOf(world.model.requests[1].messages.at(-1))).toMatch(/output limit/);
});

test("an empty prompt, an oversized one and a full queue are refused at once", async () => {
  const { chat, model } = await testApp();
  await expect(chat.send({ text: " \n" })).rejects.toMatchObject({ code: "empty-prompt" });
  await expect(chat.send({ text: "x".repeat(MAX_PROMPT_CHARS + 1) })).rejects.toMatchObject({ code: "too-large" });
  model.script(heldStep().step);
  for (let sent = 0; sent <= MAX_QUEUED; sent++) void chat.send({ text: "More" });
  await expect(chat.send({ text: "One more" })).rejects.toMatchObject({ code: "queue-full" });
});

test("reading between the same failing call does not hide the loop, and a change does start afresh", async () => {
  const { chat, model } = await testApp({ files: { "a.txt": "a\n" } });
  const failing = call("edit", { path: "a.txt", oldText: "missing", newText: "b" });
  for (let round = 0; round < 5; round++) model.script(failing, call("write", { path: `${round}.txt`, content: "x" }));
  expect((await chat.send({ text: "Try" })).reason).toBe("completed");
  for (let round = 0; round < 5; round++) model.script(failing, call("read", { path: "a.txt" }));
  expect((await chat.send({ text: "Try" })).error?.code).toBe("repeated-failure");
});

test("a prompt sent just after Stop is answered, and one sent before it is handed back", async () => {
  const { chat, model } = await testApp();
  const held = heldStep();
  model.script(held.step, "The new answer");
  void chat.send({ text: "First" });
  await held.arrived;
  const before = chat.send({ text: "Before" });
  void chat.stop();
  expect(await chat.send({ text: "After" })).toMatchObject({ reason: "completed", reply: "The new answer" });
  expect((await before).reason).toBe("cancelled");
  expect(eventsOf(chat, "unqueued")).toMatchObject([{ unsent: "Before" }]);
});

test("a turn that a note starts keeps the access limit of the last one, also after a reload", async () => {
  const world = await testApp({ settings: { approvals: "never" } });
  await world.chat.send({ text: "Only look" }, { access: "read-only" });
  await world.reload();
  world.model.script(call("write", { path: "a.txt", content: "x" }));
  world.chat.tell({ kind: "process", text: "It ended." }, { wake: true });
  await expect.poll(() => eventsOf(world.chat, "tool-result")[0]?.text).toMatch(/read-only access/);
});
