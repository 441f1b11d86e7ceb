import { expect, test } from "vitest";
import { snapshot } from "../../src/bridge/feed.ts";
import { Chat } from "../../src/chat/chat.ts";
import { ChatLog } from "../../src/chat-log/log.ts";
import type { OpenEngine } from "../../src/engines/engine.ts";
import { runCalls } from "../../src/tools/run-calls.ts";
import { eventsOf, testApp } from "../support/fixture.ts";

const write = { type: "tool-call", id: "1", name: "write", arguments: '{"path":"a.txt","content":"x"}' } as const;

test("another engine gets turns, the gate and the log without a model", async () => {
  const { app, model, read } = await testApp();
  const writer: OpenEngine = (chat) => ({
    async run({ tools, result, signal }) {
      chat.log.append({ type: "assistant", model: "writer", parts: [write] });
      await runCalls(chat, tools, [write], { turn: result.turn, step: 1, signal });
      result.reply = "Written.";
    },
    compact: async () => false,
    askAside: async () => "",
  });
  app.chats.environment.openEngine = writer;
  const chat = app.chats.create();
  expect(await chat.send({ text: "Go" })).toMatchObject({ reason: "completed", reply: "Written." });
  expect([read("a.txt"), model.requests, chat.events().at(-1).type]).toEqual(["x", [], "turn-end"]);
});

test("a chat's tools, prompt and side chats keep to its own workspace", async () => {
  const world = await testApp({ settings: { approvals: "never" }, files: { "inner/AGENTS.md": "Inner rules." } });
  const { app } = world;
  const cwd = `${world.workspace}/inner`;
  const workspace = { ...app.workspace.at(cwd), boundary: async () => ({ roots: [cwd], hidden: [] }) };
  const chat = new Chat(app.chats.environment, workspace, { id: "inner", cwd, createdAt: 0 }, new ChatLog());
  expect((await world.callTool("write", { path: "../outer.txt", content: "x" }, chat)).text).toMatch(/^Refused/);
  expect(chat.state.system.text).toContain(`Workspace folders: ${cwd}\n`);
  expect(chat.state.system.text).toContain("Inner rules.");
  expect(app.sideChats.fork(chat).chat.workspace).toBe(workspace);
  expect((await world.callTool("write", { path: "outer.txt", content: "x" })).ok).toBe(true);
});

test("a call is logged with its kind, title and paths, which the model is not sent", async () => {
  const world = await testApp({ files: { "a.txt": "alpha" } });
  await world.callTool("read", { path: "a.txt" });
  expect(eventsOf(world.chat, "assistant")[0].parts).toMatchObject([{ kind: "read", title: "Read", paths: ["a.txt"] }]);
  const sent = world.model.requests.at(-1).messages.find(({ role }) => role === "assistant");
  expect(JSON.stringify(sent)).not.toMatch(/kind|title|paths/);
});

test.each([
  ["shell", '{"command":"ls\\n-l"}', { kind: "execute", title: "Run", subject: "ls -l", input: "$ ls\n-l" }],
  ["search", "", { kind: "list", title: "List", subject: "files", paths: [] }],
  ["edit", '{"path":', { kind: "edit", title: "Edit", subject: "", input: '{"path":' }],
  ["mcp__db__query", '{"path":"x"}', { kind: "mcp", title: "db: query", subject: "x", paths: [] }],
])("a %s call in a log without labels reaches views with one", (name, given, label) => {
  const log = new ChatLog();
  log.append({ type: "assistant", model: "m", parts: [{ type: "tool-call", id: "1", name, arguments: given }] });
  expect(snapshot(log, 0).events).toMatchObject([{ parts: [label] }]);
});
