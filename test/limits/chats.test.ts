import { statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LogFile, MAX_CHAT_BYTES } from "../../src/chat-log/log-file.ts";
import { ChatStore } from "../../src/chat-log/store.ts";
import { bridgeApp } from "../bridge/support.ts";
import { scratchFolder } from "../plugins/install/support.ts";
import { eventsOf, heldStep, testApp } from "../support/fixture.ts";

const said = (seq: number, text: string): any => ({ seq, time: seq, type: "user", text });

test("a stored chat fills up to 256 MiB, then takes no more and stays readable", async () => {
  const path = join(scratchFolder(), "full.jsonl");
  const file = new LogFile(path, { id: "full", cwd: "/", createdAt: 0 });
  const text = "x".repeat(MAX_CHAT_BYTES / 64 - 100);
  for (let seq = 1; seq <= 64; seq++) file.write(said(seq, text));
  expect(() => file.write(said(65, text))).toThrow("This chat has reached 256 MiB. Start a new chat.");
  file.release();
  expect(statSync(path).size).toBeGreaterThan(MAX_CHAT_BYTES - 10_000);
  expect((await LogFile.read(path))?.events.length).toBe(64);
  truncateSync(path, 4 * MAX_CHAT_BYTES);
  await expect(LogFile.read(path)).rejects.toThrow("256 MiB");
});

test("a history search gives all of 99 matches, and the newest 100 of 500", async () => {
  const store = new ChatStore(scratchFolder());
  for (let time = 1; time <= 500; time++) {
    const event = { ...said(1, time < 100 ? "An old needle" : "A needle"), time };
    store.fileFor({ id: `chat-${time}`, cwd: "/", createdAt: 0 }).create([event]);
  }
  expect(await store.search("old")).toHaveLength(99);
  expect((await store.search("needle")).map(({ id }) => id)).toEqual(
    Array.from({ length: 100 }, (_, index) => `chat-${500 - index}`),
  );
});

test("a finding of 100,000 characters arrives whole, and a far longer one is refused", async () => {
  const { app, chat, model } = await testApp();
  await chat.send({ text: "Hello" });
  const side = app.sideChats.fork(chat);
  expect(() => side.sendBack("y".repeat(10_000_000))).toThrow("A finding holds at most 100000 characters");
  side.sendBack("x".repeat(100_000));
  await chat.send({ text: "Go on" });
  const runs = JSON.stringify(model.requests.at(-1)).match(/[xy]{100,}/g);
  expect(runs?.map(({ length }) => length)).toEqual([100_000]);
});

test("of 40 background tasks 4 run, and finished ones make room", async () => {
  const { app, chat, model } = await testApp();
  const held = heldStep();
  model.script({ calls: Array.from({ length: 40 }, (_, index) => ["start_task", { task: `Count ${index}` }]) });
  model.fallback = (body) => (JSON.stringify(body.messages[1]).includes("Fan out") ? "Started." : held.step(body));
  await chat.send({ text: "Fan out" });
  const refusals = eventsOf(chat, "tool-result").filter(({ ok }) => !ok);
  expect(refusals.map(({ text }) => text)).toEqual(
    Array(36).fill(expect.stringContaining("4 background tasks already run")),
  );
  held.release("Counted.");
  await Promise.all(app.chats.tasks.of(chat.id).map(({ done }) => done));
  const another = app.chats.tasks.start(chat, "Count again", "call");
  await another.done;
  expect(another.status).toBe("completed");
});

test("the bridge serves 256 connections, closes further ones, and has room again when one ends", async () => {
  const { chat, http, listen } = await bridgeApp();
  const clients = await Promise.all(Array.from({ length: 256 }, () => listen(chat.id)));
  expect(new Set(clients.map(({ response }) => response.statusCode))).toEqual(new Set([200]));
  const status = () =>
    http("GET", "/v1/sessions").then(
      (reply) => reply.status,
      () => "closed",
    );
  expect(new Set(await Promise.all(Array.from({ length: 400 }, status)))).toEqual(new Set(["closed"]));
  clients[0].response.destroy();
  await expect.poll(status).toBe(200);
});
