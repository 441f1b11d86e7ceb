import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Chat } from "../../src/chat/chat.ts";
import { testApp } from "../support/fixture.ts";
import { PARROT_REPLY, startLlama } from "../support/llama.ts";
import { root } from "../support/paths.ts";
import { call } from "../support/scripted-model.ts";
import { modelsWith, user } from "./support.ts";

let llama: Awaited<ReturnType<typeof startLlama>>;
let roomy: typeof llama;
beforeAll(async () => {
  [llama, roomy] = await Promise.all([startLlama({ contextSize: 4096 }), startLlama()]);
});
afterAll(() => Promise.all([llama?.close(), roomy?.close()]));

const tools = [{ name: "read", description: "Reads.", parameters: { properties: { path: { type: "string" } } } }];

describe.each(["compatible", "messages", "responses"])("llama.cpp's server through the %s API", (provider) => {
  const id = `${provider}/parrot`;

  it("completes a turn, and reuses its cache for the next", async () => {
    const { ask, seen } = modelsWith({ providers: llama.providers });
    const messages = [user(`Hello from ${provider}. `.repeat(10))];
    const first = await ask(id, { tools, messages, cacheMarks: [0] });
    expect(first).toMatchObject({ end: "complete", parts: [{ type: "text", text: PARROT_REPLY }] });
    expect(seen.text).toBe(PARROT_REPLY);
    const more = [...messages, { role: "assistant" as const, model: id, parts: first.parts }, user("Again")];
    const second = await ask(id, { tools, messages: more, cacheMarks: [0, 2] });
    expect(second.usage.cacheReadTokens).toBeGreaterThanOrEqual(first.usage.inputTokens);
    expect(seen.retries).toEqual([]);
  });

  it("completes a turn of the whole product, with all its tools and an MCP server's", async () => {
    const script = join(root, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    const mcpServers = { all: { command: process.execPath, args: [script] } };
    const { app, chat } = await testApp({ settings: { providers: roomy.providers, model: id, mcpServers } });
    await app.mcp.restart("all");
    expect(await chat.send({ text: "Hello" })).toMatchObject({ reason: "completed", reply: PARROT_REPLY });
    expect(chat.lastTools.map(({ name }) => name)).toEqual(expect.arrayContaining(["edit", "mcp__all__echo"]));
  });

  it("has all of a parent's last request cached for a fork in the middle of its turn", async () => {
    const { app, chat, model, ports } = await testApp({ files: { a: "text\n".repeat(200) } });
    await ports.settings.update("providers", { ...model.settings.providers, ...roomy.providers });
    // The parrot calls no tool, so the scripted model takes the first step.
    model.script(call("read", { path: "a" }));
    let fork: Chat | undefined;
    chat.onEvent(({ type }) => type === "tool-result" && ports.settings.update("model", id));
    chat.live.onUpdate(({ type }) => {
      if (type === "delta" && chat.model === id) fork ??= app.sideChats.fork(chat).chat;
    });
    await chat.send({ text: "Read a" });
    const { usage } = await fork!.send({ text: "Why?" });
    expect(usage.cacheReadTokens).toBeGreaterThanOrEqual(chat.state.measured.usage.inputTokens);
  });

  it("takes tools whose schemas its grammar cannot express", async () => {
    const { ask, seen } = modelsWith({ providers: llama.providers });
    const properties = {
      loose: { type: "string", pattern: "a+" },
      letters: { type: "string", pattern: "^\\p{L}+$" },
      dangling: { $ref: "#/nowhere" },
      nested: { $ref: "#" },
      shared: { $ref: "#/$defs/node" },
      anything: true,
      unknown: { type: "any" },
    };
    const $defs = { node: { type: "array", items: { $ref: "#/$defs/node" } } };
    const reply = await ask(id, { tools: [{ name: "odd", description: "Odd.", parameters: { properties, $defs } }] });
    expect([reply.parts, seen.warnings]).toMatchObject([[{ text: PARROT_REPLY }], []]);
  });

  it("takes a history that another model wrote, with a broken call and an image", async () => {
    const { ask, seen } = modelsWith({ providers: llama.providers });
    const parts = [
      { type: "reasoning" as const, text: "Hm.", metadata: { google: { thoughtSignature: "sig" } } },
      { type: "tool-call" as const, id: "functions.read:0", name: "read", arguments: '{"path":"a' },
    ];
    const images = [{ mediaType: "image/png", data: "AAAA" }];
    const reply = await ask(id, {
      tools,
      messages: [
        { ...user("Read a"), images },
        { role: "assistant", model: "gemini/gemini-3-pro", parts },
        { role: "tool", callId: "functions.read:0", name: "read", ok: false, text: "" },
        user("Go on"),
      ],
    });
    expect(reply.parts).toMatchObject([{ text: PARROT_REPLY }]);
    expect(seen.warnings).toEqual([expect.stringContaining("refused an image")]);
  });

  it("learns the context size, and reports an overflow as such", async () => {
    const { ask, models, seen } = modelsWith({ providers: llama.providers });
    expect((await models.resolve(id)).contextWindow).toBe(4096);
    await expect(ask(id, { messages: [user("x".repeat(5000))] })).rejects.toMatchObject({ code: "overflow" });
    expect(seen.retries).toEqual([]);
  });
});
