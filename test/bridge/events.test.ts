import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { HEARTBEAT_MS, STALL_MS } from "../../src/bridge/sse.ts";
import { call, sendChunk } from "../support/scripted-model.ts";
import { bridgeApp } from "./support.ts";

const ofType = (frames, type) => frames.filter((frame) => frame.type === type).map(({ data }) => data);

test("a client that is dropped at random points gets each event once, and answers each approval", async () => {
  const world = await bridgeApp({ settings: { access: "read-only" } });
  const { chat, model, http, listen } = world;
  for (let step = 0; step < 12; step++)
    model.script(call("write", { path: `${step}.txt`, content: "é".repeat(3_000) }));
  const turn = chat.send({ text: "Write them" });
  const lives = fc.sample(fc.integer({ min: 1, max: 8 }), { seed: 1, numRuns: 500 });
  const events: any[] = [];
  let connections = 0;
  while (events.at(-1)?.type !== "turn-end") {
    let left = lives[connections++];
    const client = await listen(chat.id, events.at(-1)?.seq, ({ type, id, data }, close) => {
      if (type === "event") events.push({ ...data, id });
      if (data?.type === "approval")
        void http("POST", `/v1/sessions/${chat.id}/approvals/${data.approvalId}`, { answer: "allow" });
      if (--left === 0 || data?.type === "turn-end") close();
    });
    await client.closed;
  }
  await turn;
  expect(connections).toBeGreaterThan(10);
  expect(events.map(({ id, seq }) => [id, seq])).toEqual(chat.log.range(1).map(({ seq }) => [String(seq), seq]));
  expect(world.read("11.txt")).toHaveLength(3_000);
});

test("a client whose cursor is past a pending approval still learns of it", async () => {
  const { chat, model, listen } = await bridgeApp({ settings: { access: "read-only" } });
  model.script(call("write", { path: "a.txt", content: "a" }));
  void chat.send({ text: "Write it" });
  await expect.poll(() => chat.state.approvals.length).toBe(1);
  const { frames } = await listen(chat.id, chat.log.lastSeq);
  await expect
    .poll(() => ofType(frames, "status"))
    .toMatchObject([{ status: "waiting", approvals: [{ type: "approval" }] }]);
  expect(frames[0].type).toBe("hello");
  expect(ofType(frames, "event")).toEqual([]);
});

test("a client that joins in mid-reply gets the text so far, then the rest", async () => {
  const { chat, model, listen } = await bridgeApp();
  let stream;
  model.script({
    raw(response) {
      stream = response;
      sendChunk(response, { content: "Before " });
    },
  });
  void chat.send({ text: "Go" });
  await expect.poll(() => chat.live.text).toBe("Before ");
  const { frames } = await listen(chat.id);
  sendChunk(stream, { content: "after" });
  await expect
    .poll(() =>
      ofType(frames, "live")
        .map(({ text }) => text ?? "")
        .join(""),
    )
    .toBe("Before after");
});

test("closing a side chat ends its stream with an error frame", async () => {
  const { app, chat, listen } = await bridgeApp();
  const side = app.sideChats.fork(chat);
  const { frames, closed } = await listen(side.id);
  await app.sideChats.close(side.id);
  await closed;
  expect(frames.at(-1)).toMatchObject({ type: "error", data: { code: "not-found" } });
});

test("an idle stream has a heartbeat, and a client that stops reading is dropped", async () => {
  const { chat, listen } = await bridgeApp();
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const { frames, response, closed } = await listen(chat.id);
  vi.advanceTimersByTime(HEARTBEAT_MS);
  await expect.poll(() => frames.at(-1)?.type).toBe(": heartbeat");
  response.pause();
  for (let count = 0; count < 400; count++) chat.record({ type: "notice", level: "info", text: "x".repeat(100_000) });
  for (let round = 0; round < 5; round++) await vi.advanceTimersByTimeAsync(STALL_MS);
  response.resume();
  await closed;
  expect(ofType(frames, "event").length).toBeLessThan(400);
});
