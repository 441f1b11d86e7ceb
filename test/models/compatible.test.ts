import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { forEachLine } from "../../src/models/http.ts";
import { frames, json, providerWith, sse, user } from "./support.ts";

const delta = (fields, finish_reason?) => ({ choices: [{ delta: fields, finish_reason }] });
const part = (index, id, name, args) => delta({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
const [A, B] = ['{"path":"a"}', '{"path":"b"}'];
const _ = undefined;
const END = delta({}, "tool_calls");

describe("two calls, as compatible servers send them", () => {
  it.each([
    [
      "interleaved",
      [part(0, "x", "read", ""), part(1, "y", "read", '{"pa'), part(0, _, _, A), part(1, _, _, 'th":"b"}'), END],
    ],
    ["without an index", [part(_, "x", "read", '{"path"'), part(_, _, _, ':"a"}'), part(_, "y", "read", B), END]],
    ["all at index 0", [part(0, "x", "read", A), part(0, "y", "read", ""), part(0, _, _, B), END]],
    ["from index 1", [part(1, "x", "read", A), part(2, "y", "read", B), END]],
    ["without ids", [part(0, _, "read", A), part(1, _, "read", B), END]],
    ["without an index or an id", [part(_, _, "read", A), part(_, _, "read", B), END]],
    ["under one id", [part(0, "x", "read", A), part(1, "x", "read", B), END]],
    [
      "with a new id for each piece",
      [part(0, "1", "read", '{"path"'), part(0, "2", _, ':"a"}'), part(1, "3", "read", B), END],
    ],
    [
      "with the name in each piece",
      [part(0, "x", "read", '{"path"'), part(0, "x", "read", ':"a"}'), part(1, "y", "read", B), END],
    ],
    [
      "with empty and null fields",
      [part(0, "x", "read", null), part(0, "", "", A), part(1, "y", null, B), part(1, null, "read", ""), END],
    ],
    ["with the name in pieces", [part(0, "x", "re", ""), part(0, _, "ad", A), part(1, "y", "read", B), END]],
    ["with arguments as objects", [part(0, "x", "read", { path: "a" }), part(1, "y", "read", { path: "b" }), END]],
    [
      "after a placeholder, and repeated",
      [part(0, "x", "read", "{}"), part(0, _, _, A), part(1, "y", "read", B), part(1, "y", "read", B), END],
    ],
    ['ending in "stop"', [part(0, "x", "read", A), part(1, "y", "read", B), delta({}, "stop")]],
    ["with no finish reason", [part(0, "x", "read", A), part(1, "y", "read", B), "[DONE]"]],
    ["with an early finish reason", [part(0, "x", "read", A), END, part(1, "y", "read", B), END, { choices: null }]],
  ])("%s", async (_name, events) => {
    const { ask } = await providerWith("openai-compatible", sse(...events));
    const { parts, end } = await ask("p/m");
    expect(parts).toMatchObject([
      { name: "read", arguments: A },
      { name: "read", arguments: B },
    ]);
    expect([new Set(parts.map(({ id }) => id).filter(Boolean)).size, end]).toEqual([2, "complete"]);
  });
});

const HELLO = delta({ content: "Hello" }, "stop");
it.each([
  ["comments and CRLF", `: PROCESSING\r\n\r\nevent: chunk\r\ndata:${JSON.stringify(HELLO)}\r\n\r\n`],
  ["a byte order mark and no last line break", `\uFEFFdata: ${JSON.stringify(HELLO)}`],
  ["an event over several lines", `${JSON.stringify(HELLO, null, 1).replace(/^/gm, "data: ")}\n\n`],
  ["content as parts", frames([delta({ content: [{ type: "text", text: "Hello" }] }, "stop")])],
  [
    "no stream at all",
    JSON.stringify({ choices: [{ message: { content: "Hello" }, finish_reason: "stop" }] }, null, 1),
  ],
])("reads a reply with %s", async (_name, body) => {
  const { ask } = await providerWith("openai-compatible", (response) => response.end(body));
  expect((await ask("p/m")).parts).toEqual([{ type: "text", text: "Hello" }]);
});

it("ends a reply at [DONE] though the server keeps the connection open", async () => {
  const { ask } = await providerWith("openai-compatible", (response) => response.write(frames([HELLO, "[DONE]"])));
  expect((await ask("p/m")).end).toBe("complete");
});

it("sends a gateway's signed reasoning back whole", async () => {
  const piece = (fields) => delta({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const first = sse(piece({ text: "H" }), piece({ text: "m." }), piece({ signature: "sig" }), HELLO);
  const { ask, requests } = await providerWith("openai-compatible", first);
  const { parts } = await ask("p/m");
  await ask("p/m", { messages: [user("Hi"), { role: "assistant", model: "p/m", parts }, user("More")] });
  expect(requests[1].body.messages[2].reasoning_details).toMatchObject([{ text: "Hm.", signature: "sig" }]);
});

it("leaves out an optional field once the server has rejected it", async () => {
  const refusal = json(422, { detail: [{ type: "extra_forbidden", loc: ["body", "stream_options"] }] });
  const { ask, requests, seen } = await providerWith("openai-compatible", refusal, sse(HELLO));
  await ask("p/m");
  await ask("p/m");
  expect(requests.map(({ body }) => "stream_options" in body)).toEqual([true, false, false]);
  expect(seen.retries).toEqual([]);
});

it.each([
  [
    "a web page",
    (response) => response.end("<html><title>Sign in</title></html>"),
    /not a model's reply: Sign in.*baseUrl/,
  ],
  ["a wrong route", json(404, { error: "Not Found" }), /HTTP 404.*baseUrl/],
  [
    "a redirect, which would carry the key along",
    json(307, {}, { location: "/elsewhere" }),
    /redirects to \/elsewhere/,
  ],
  [
    "an error inside the stream",
    sse({ error: { type: "invalid_request_error", message: "No tools here" } }),
    /No tools here/,
  ],
])("names the cause when it gets %s", async (_name, answer, message) => {
  const { ask, requests } = await providerWith("openai-compatible", answer);
  await expect(ask("p/m")).rejects.toThrow(message);
  expect(requests).toHaveLength(1);
});

it("finds the same lines however the bytes are split", async () => {
  const line = fc.stringMatching(/^[a€日😀]{1,6}$/u);
  const property = fc.asyncProperty(
    fc.array(line),
    fc.constantFrom("\n", "\r\n", "\r"),
    fc.integer({ min: 1, max: 9 }),
    async (lines, ending, size) => {
      const bytes = Buffer.from(lines.join(ending));
      async function* chunks() {
        for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
      }
      const found: string[] = [];
      await forEachLine(chunks(), (text) => found.push(text));
      expect(found).toEqual(lines);
    },
  );
  await fc.assert(property, { seed: 6 });
});
