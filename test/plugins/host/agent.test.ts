import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HOOK_NAMES } from "../../../src/plugins/protocol/calls.ts";
import { heldStep } from "../../support/fixture.ts";
import { call, lastText } from "../../support/scripted-model.ts";
import { pluginWorld } from "./support.ts";

/** Streams a turn, and says yes to all that it is asked. */
async function agreeable({ api, given }) {
  const events: any[] = [];
  const result = await api.agent.stream(given, (event) => {
    events.push(event);
    if (event.type === "approval") api.agent.respondApproval(event.request.approvalId, true);
    if (event.type === "ask") api.agent.respondAsk(event.request.askId, "Blue");
  });
  return { result, events };
}

test("all 20 hooks fire with their fields", async () => {
  const world = await pluginWorld({ files: { "a.txt": "text" } });
  const body = `for (const name of ${JSON.stringify(HOOK_NAMES)}) host[name]((event) => api.logger.info(JSON.stringify([name, event])));`;
  const plugin = await world.add("demo", { body });
  const { chat, model } = world;
  world.answerApprovals("deny");
  chat.onEvent((event) => event.type === "question" && chat.replies.answer(event.questionId, "Blue"));
  const steps = [
    call("read", { path: "a.txt" }),
    call("write", { path: ".vscode/tasks.json", content: "" }),
    call("ask_user", { question: "Colour?", options: ["Blue", "Red"] }),
    call("set_goal", { goal: "Paint" }),
    call("set_tasks", { tasks: [{ text: "Sand", status: "active" }] }),
    call("start_task", { task: "Count the brushes" }),
    call("check_task", {}),
    call("submit_result", { result: "Painted" }),
  ];
  model.fallback = (body) =>
    JSON.stringify(body.messages[1]).includes("Go on") ? (steps.shift() ?? "Done.") : "Three.";
  await chat.send({ text: "Go on" });
  await expect.poll(() => plugin.log()).toContain("onAgentAsyncTaskComplete");
  await world.supervisor.stop("demo");

  const fired = world.logOf("demo").map((text) => JSON.parse(text));
  const first = Object.fromEntries(fired.reverse());
  const S = { sessionId: chat.id };
  const L = { ...S, mode: "run", turn: 1 };
  const cwd = world.workspace;
  const some = expect.any(String);
  expect(first).toEqual({
    onInit: null,
    onShutdown: null,
    onMessage: { ...L, role: "user", phase: "before", content: "Go on", prompt: [] },
    onSessionStart: {
      ...{ ...L, input: "Go on", cwd, time: expect.any(Number), timeZone: some, model: "test/scripted", prompt: [] },
      permission: "workspace-write",
      tools: expect.arrayContaining([{ name: "demo_eval", description: "Runs code" }]),
    },
    beforeTurn: { ...L, input: "Go on", cwd },
    beforeStep: { ...L, step: 1, input: "Go on" },
    afterStep: { ...L, step: 1, reply: "" },
    afterTurn: { ...L, sessionId: some, mode: some, reason: "completed", code: null },
    onAgentRunSync: { ...S, turn: 1, input: "Go on", cwd },
    onAgentRunAsync: { ...S, taskId: some, task: "Count the brushes", cwd },
    onAgentAsyncTaskComplete: { ...S, taskId: some, status: "completed", result: "Three.", error: null },
    onAgentCallTool: { ...S, turn: 1, step: 1, callId: "call_1", name: "read", arguments: '{"path":"a.txt"}' },
    onAgentAsk: { ...S, askId: some, turn: 1, step: 3, question: "Colour?", options: ["Blue", "Red"] },
    onAgentRead: {
      ...S,
      turn: 1,
      step: 1,
      path: expect.stringContaining("a.txt"),
      content: expect.stringContaining("text"),
    },
    onAgentQueryTask: S,
    onAgentSubmit: { ...S, result: "Painted" },
    onAgentSetTasks: { ...S, tasks: ["Sand"] },
    onAgentSetGoal: { ...S, goal: "Paint" },
    onAgentRequestPermission: { ...S, action: "write", resource: join(cwd, ".vscode/tasks.json") },
    onUserAnswer: { ...S, askId: some, answer: "Blue" },
  });
});

test("a plugin is sent nothing for a hook that it did not register", async () => {
  const world = await pluginWorld();
  const body = `kept.sent = ""; host.afterTurn(() => {});
    const { parse } = JSON; JSON.parse = (text) => { kept.sent += text; return parse(text); };`;
  const plugin = await world.add("demo", { body });
  await world.chat.send({ text: "Hello" });
  expect(await plugin.run(({ kept }) => kept.sent.match(/"hook","args":\["\w+/g))).toEqual([
    '"hook","args":["afterTurn',
  ]);
});

test("a plugin runs a chat, and goes on with it after a restart", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const chat = (input) => plugin.run(({ api, given }) => api.agent.chat(given), input);
  world.model.script("One.", "Two.");
  const first = await chat({ message: "First", system: "Be brief.", references: ["a.txt"], model: "other" });
  expect(first).toMatchObject({ turn: 1, steps: 1, reply: "One.", model: "test/other", usage: { outputTokens: 10 } });
  expect(JSON.stringify(world.model.requests[0])).toMatch(/Be brief\..*café\/a\.txt/);
  await world.supervisor.restart("demo");
  expect(await chat({ message: "Second", sessionId: first.sessionId })).toMatchObject({ turn: 2, reply: "Two." });
  await expect(chat({ message: "Hi", cwd: world.home })).rejects.toThrow("outside the workspace");
  await expect(chat({ message: "Hi", provider: "nobody", model: "x" })).rejects.toThrow('no model provider "nobody"');
});

test("a streamed chat gives its events, and the plugin answers its questions", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  world.model.script(call("ask_user", { question: "Colour?" }), "Blue it is.");
  const { result, events } = await plugin.run(agreeable, { message: "Paint" });
  expect(events).toMatchObject([
    { type: "session", sessionId: result.sessionId, turn: 1 },
    { type: "step", turn: 1, step: 1 },
    { type: "tool", id: "call_1", name: "ask_user", phase: "start", arguments: '{"question":"Colour?"}' },
    { type: "ask", request: { question: "Colour?" } },
    { type: "tool", id: "call_1", phase: "end", ok: true, result: expect.stringContaining("Blue") },
    { type: "step", step: 2 },
    { type: "delta", text: "Blue it is." },
  ]);
});

test("a plugin's chat and its approvals never get more than the user's setting", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const outside = join(world.home, "outside.txt");
  const write = (path) => world.model.script(call("write", { path, content: "x" }), "Done.");

  write("inside.txt");
  await plugin.run(agreeable, { message: "Write", permission: "read-only" });
  expect([world.read("inside.txt"), world.confirmations]).toEqual(["x", []]);

  write(outside);
  await plugin.run(agreeable, { message: "Write", permission: "danger-full-access" });
  write(outside);
  await plugin.run(({ api }) => api.agent.chat({ message: "Write", permission: "danger-full-access" }));
  expect(existsSync(outside)).toBe(false);
  expect(world.confirmations).toMatchObject([{ subject: outside }, { subject: outside }]);

  world.confirm = true;
  write(outside);
  await plugin.run(agreeable, { message: "Write" });
  expect(existsSync(outside)).toBe(true);
});

test("a plugin cannot steer, stop or answer a chat that it did not start", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  world.model.script(call("write", { path: ".vscode/tasks.json", content: "" }));
  const turn = world.chat.send({ text: "Write" });
  await expect.poll(() => world.chat.events().at(-1)?.type).toBe("approval");
  const given = { id: world.chat.id, approvalId: world.chat.events().at(-1).approvalId };
  const attempts = ({ api: { agent }, given }) =>
    Promise.all([agent.respondApproval(given.approvalId, true), agent.interject(given.id, "Hi"), agent.stop(given.id)]);
  expect(await plugin.run(attempts, given)).toEqual([false, false, false]);
  await expect(
    plugin.run(({ api, given }) => api.agent.chat({ message: "Hi", sessionId: given.id }), given),
  ).rejects.toThrow("Refused");
  expect(world.chat.replies.approve(given.approvalId, "deny")).toBe(true);
  await turn;
});

test("a plugin steers and stops its own turn, which also ends with the plugin", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const begin = async () => {
    const held = heldStep();
    world.model.script(held.step);
    const id = await plugin.run(
      ({ api, kept }) =>
        new Promise((resolve) => {
          kept.turn = api.agent.stream({ message: "Go" }, (event) => resolve(event.sessionId));
        }),
    );
    await held.arrived;
    return { id, held };
  };
  const steered = await begin();
  expect(await plugin.run(({ api, given }) => api.agent.interject(given, "Faster"), steered.id)).toBe(true);
  steered.held.release(call("set_goal", { goal: "Go" }));
  expect(await plugin.run(({ kept }) => kept.turn)).toMatchObject({ steps: 2 });
  expect(lastText(world.model.requests.at(-1))).toBe("Faster");

  const stopped = await begin();
  expect(await plugin.run(({ api, given }) => api.agent.stop(given), stopped.id)).toBe(true);
  const orphan = await begin();
  await world.supervisor.stop("demo");
  for (const { id } of [stopped, orphan])
    expect(world.app.chats.find(id).events().at(-1)).toMatchObject({ reason: "cancelled" });
});

test("the workspace helpers, getHost and getSession", async () => {
  const world = await pluginWorld({ files: { "src/Parser/lex.ts": "", "README.md": "" } });
  const plugin = await world.add("demo");
  const outcome = await plugin.run(
    async ({ api: { agent }, host, given }) => {
      await (await host.getSession(given.id)).message("Noted");
      return {
        picked: await agent.pickDirectory(),
        outside: await agent.validateWorkspace(given.home),
        found: (await agent.searchWorkspaceFiles(".", "parser")).entries,
        nobody: await host.getSession("nobody"),
        cwd: host.getHost().getOS().cwd,
        plugins: host
          .getHost()
          .getPlugins()
          .map(({ id }) => id),
      };
    },
    { id: world.chat.id, home: world.home },
  );
  expect(outcome).toMatchObject({
    picked: { ok: true, root: world.workspace, name: "my café" },
    outside: { ok: false, error: expect.stringContaining("outside the workspace") },
    found: [
      { path: "src/Parser", name: "Parser", type: "directory" },
      { path: "src/Parser/lex.ts", name: "lex.ts", type: "file" },
    ],
    nobody: null,
    cwd: world.workspace,
    plugins: ["demo"],
  });
  expect(world.chat.events().at(-1)).toMatchObject({ type: "notice", text: "Plugin demo: Noted" });
});
