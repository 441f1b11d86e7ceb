import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_BODY_BYTES } from "../../src/bridge/server.ts";
import { eventsOf, heldStep, testApp } from "../support/fixture.ts";
import { bridgeApp } from "./support.ts";

const failure = (status, code) => ({ status, error: { code, message: expect.any(String) } });

test("the bridge runs exactly while the setting is on", async () => {
  const { app, ports } = await testApp();
  await expect(app.bridge.info()).rejects.toThrow(/outrigger\.bridge\.enabled/);
  await ports.settings.update("bridge.enabled", true);
  const { url } = await app.bridge.info();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  await ports.settings.update("bridge.enabled", false);
  await expect(app.bridge.info()).rejects.toThrow(/is off/);
  await expect(fetch(url)).rejects.toThrow();
});

test.each([
  ["no token", { authorization: "" }],
  ["a wrong token", { authorization: "Bearer wrong" }],
  ["a foreign Host", { host: "example.invalid" }],
  ["a foreign Origin", { origin: "https://example.invalid" }],
  ["a null Origin", { origin: "null" }],
])("a request with %s is refused", async (_, headers) => {
  const { http } = await bridgeApp();
  expect(await http("GET", "/v1/sessions", undefined, headers)).toEqual(failure(401, "unauthorized"));
});

test("a side chat is created once per key, is not listed, takes prompts and is deleted", async () => {
  const { http, chat, app } = await bridgeApp();
  await chat.send({ text: "Hello" });
  const body = { sourceId: chat.id, instanceKey: "k" };
  expect(await http("POST", "/v1/side-chats", { ...body, attachOnly: true })).toEqual(failure(404, "not-found"));
  const created = await Promise.all(Array.from({ length: 10 }, () => http("POST", "/v1/side-chats", body)));
  const { sessionId } = created[0];
  expect(created).toEqual(Array(10).fill({ status: 200, sessionId, inheritedEventCount: chat.log.lastSeq }));
  expect((await http("POST", "/v1/side-chats", { ...body, attachOnly: true })).sessionId).toBe(sessionId);
  expect((await http("GET", "/v1/sessions")).sessions).toEqual([
    { sessionId: chat.id, title: "Hello", status: "idle" },
  ]);
  expect((await http("POST", `/v1/sessions/${sessionId}/prompt`, { text: "Why?" })).status).toBe(202);
  await expect.poll(() => eventsOf(app.chats.find(sessionId), "turn-end").length).toBe(1);
  expect((await http("DELETE", `/v1/side-chats/${sessionId}`)).status).toBe(200);
  expect(await http("GET", `/v1/sessions/${sessionId}/snapshot`)).toEqual(failure(404, "not-found"));
  expect((await http("POST", "/v1/side-chats", body)).sessionId).not.toBe(sessionId);
});

test("each kind of bad request has its code", async () => {
  const { http, chat } = await bridgeApp();
  const prompt = (body, headers = {}) => http("POST", `/v1/sessions/${chat.id}/prompt`, body, headers);
  const ofSize = (bytes) => ({ text: "x".repeat(bytes - '{"text":""}'.length) });
  expect(await prompt({ text: " " })).toEqual(failure(400, "empty-prompt"));
  expect(await prompt(Buffer.from("{"))).toEqual(failure(400, "bad-request"));
  expect(await prompt(ofSize(MAX_BODY_BYTES + 1))).toEqual(failure(413, "too-large"));
  expect(
    await prompt(ofSize(MAX_BODY_BYTES * 10), { "transfer-encoding": "chunked", connection: "keep-alive" }),
  ).toEqual(failure(413, "too-large"));
  expect(await http("POST", "/v1/side-chats", { sourceId: "none", instanceKey: "k" })).toEqual(
    failure(404, "unknown-source"),
  );
  expect(await http("DELETE", `/v1/side-chats/${chat.id}`)).toEqual(failure(404, "not-found"));
  expect(await http("GET", `/v1/sessions/${chat.id}/snapshot?fromSeq=-1`)).toEqual(failure(400, "bad-request"));
  expect((await prompt(ofSize(MAX_BODY_BYTES))).status).toBe(202);
});

test("cancel stops the turn", async () => {
  const { http, chat, model } = await bridgeApp();
  const held = heldStep();
  model.script(held.step);
  await http("POST", `/v1/sessions/${chat.id}/prompt`, { text: "Go" });
  await held.arrived;
  expect((await http("GET", "/v1/sessions")).sessions[0].status).toBe("running");
  await http("POST", `/v1/sessions/${chat.id}/cancel`);
  expect(eventsOf(chat, "turn-end")).toMatchObject([{ reason: "cancelled" }]);
});

test("a snapshot holds 2,000 events and says when it is cut", async () => {
  const { http, chat } = await bridgeApp();
  const release = chat.log.hold();
  for (let count = 0; count < 2_001; count++) chat.record({ type: "notice", level: "info", text: "n" });
  release();
  const from = async (seq) => {
    const { events, truncated } = await http("GET", `/v1/sessions/${chat.id}/snapshot?fromSeq=${seq}`);
    return [events[0]?.seq, events.length, truncated];
  };
  expect([await from(0), await from(2), await from(9_999)]).toEqual([
    [1, 2_000, true],
    [2, 2_000, false],
    [undefined, 0, false],
  ]);
});

test("no generated request is an internal error", async () => {
  const { http, chat } = await bridgeApp();
  const word = fc.oneof(
    fc.constant(chat.id),
    fc.string().map(encodeURIComponent),
    fc.constantFrom("..", "%", "__proto__"),
  );
  const ending = fc.constantFrom(
    "prompt",
    "cancel",
    "snapshot?fromSeq=x",
    "snapshot",
    "approvals/a",
    "questions/q",
    "",
  );
  const path = fc.oneof(
    fc.tuple(word, ending).map(([id, rest]) => `/v1/sessions/${id}/${rest}`),
    word.map((id) => `/v1/side-chats/${id}`),
    fc.constant("/v1/side-chats"),
  );
  const field = fc.oneof(word, fc.jsonValue());
  const body = fc.oneof(
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    fc.record({ text: field, sourceId: field, instanceKey: field, answer: field }, { requiredKeys: [] }),
  );
  const property = fc.asyncProperty(
    fc.constantFrom("GET", "POST", "POST", "DELETE"),
    path,
    body,
    async (method, to, sent) => {
      expect((await http(method, to, method === "POST" ? sent : undefined)).status).toBeLessThan(500);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 400 });
});
