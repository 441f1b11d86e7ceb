import type { ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { loopbackServer } from "../plugins/host/support.ts";
import { testApp } from "../support/fixture.ts";

/** A server over stdio. Its tools reply with as many characters and images as they are asked for. */
const SERVER = `require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const { chars = 0, images = 0 } = params?.arguments ?? {};
  const tool = (_, index) => ({ name: "t" + index, inputSchema: { type: "object" } });
  const result = {
    initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "big", version: "1" } },
    "tools/list": { tools: Array.from({ length: Number(process.argv[1]) }, tool) },
    "tools/call": { content: [
      { type: "text", text: "x".repeat(chars) },
      ...Array(images).fill({ type: "image", mimeType: "image/png", data: "AAAA" }),
    ] },
  }[method];
  if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

const serverWith = (tools: number) => ({ command: process.execPath, args: ["-e", SERVER, String(tools)] });
const appWith = (mcpServers) => testApp({ settings: { mcpServers, access: "danger-full-access" } });

test("a server may list 500 tools, and not 5,000", async () => {
  const { app } = await appWith({ full: serverWith(500), over: serverWith(5_000) });
  expect((await app.mcp.restart("full")).tools).toHaveLength(500);
  expect((await app.mcp.restart("over")).error).toContain("It lists more than 500 tools");
});

test("a result keeps 8 images, and names those that it leaves out", async () => {
  const { callTool } = await appWith({ big: serverWith(1) });
  const { images, text } = await callTool("mcp__big__t0", { images: 100 });
  expect([images.length, text.match(/Left out: image\/png/g).length]).toEqual([8, 92]);
});

test("a result of 120,000 characters is whole, one of 31 MiB loses its middle, and one of 64 MiB is refused", async () => {
  const { callTool } = await appWith({ big: serverWith(1) });
  const reply = (chars: number) => callTool("mcp__big__t0", { chars });
  expect((await reply(120_000)).text).toHaveLength(120_000);
  const { text } = await reply(31 * 2 ** 20);
  expect(text.length).toBeLessThan(121_000);
  expect(text.replace(/^x+|x+$/g, "")).toMatch(/\d+ characters/);
  expect(await reply(64 * 2 ** 20)).toMatchObject({ ok: false, text: expect.stringContaining("32 MiB") });
  expect((await reply(1)).text).toBe("x");
});

test("a server may take just under 60 s to start, and is given up after that", async () => {
  let onInitialize = (_answer: () => ServerResponse) => {};
  const { url } = await loopbackServer(async (request, response) => {
    const { id, method, params } = (request.method === "POST" ? await json(request) : {}) as any;
    if (method !== "initialize") return void response.writeHead(method ? 202 : 405).end();
    const result = { ...params, capabilities: {}, serverInfo: { name: "slow", version: "1" } };
    response.setHeader("content-type", "application/json");
    onInitialize(() => response.end(JSON.stringify({ jsonrpc: "2.0", id, result })));
  });
  const { app } = await appWith({ slow: { url } });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const taking = async (ms: number) => {
    const asked = new Promise<() => void>((resolve) => (onInitialize = resolve));
    const outcome = app.mcp.restart("slow");
    const answer = await asked;
    vi.advanceTimersByTime(ms);
    answer();
    return outcome;
  };
  expect(await taking(59_999)).toMatchObject({ status: "running" });
  expect((await taking(60_000)).error).toContain("It did not start in 60 s.");
});
