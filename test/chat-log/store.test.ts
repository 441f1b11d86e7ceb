import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseEvents } from "../../src/chat-log/log-lines.ts";
import { toMarkdown } from "../../src/chat-log/markdown.ts";
import { eventsOf, heldStep, testApp } from "../support/fixture.ts";
import { root } from "../support/paths.ts";
import { unpairedCalls } from "../support/requests.ts";
import { call } from "../support/scripted-model.ts";

const logOf = (world) => join(world.storage, "chats", `${world.chat.id}.jsonl`);
const prompts = (chat) => eventsOf(chat, "user").map(({ text }) => text);

async function storedChat() {
  const world = await testApp();
  await world.chat.send({ text: "First" });
  await world.chat.send({ text: "Second café" });
  return world;
}

test("a chat survives a reload, event for event", async () => {
  const world = await storedChat();
  const before = JSON.stringify(world.chat.events());
  await world.reload();
  expect(JSON.stringify(world.chat.events())).toBe(before);
});

test("a torn last line loses only that line", async () => {
  const world = await storedChat();
  appendFileSync(logOf(world), '{"seq":99,"type":"user","te');
  await world.reload();
  await world.chat.send({ text: "Third" });
  await world.reload();
  expect(prompts(world.chat)).toEqual(["First", "Second café", "Third"]);
});

test.each([
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["a BOM", (text) => `\ufeff${text}`],
  ["empty lines", (text) => text.replaceAll("\n", "\n\n")],
  ["no last newline", (text) => text.trimEnd()],
])("a log that an editor saved with %s opens whole and goes on", async (_, save) => {
  const world = await storedChat();
  writeFileSync(logOf(world), save(readFileSync(logOf(world), "utf8")));
  await world.reload();
  await world.chat.send({ text: "Third" });
  await world.reload();
  expect(prompts(world.chat)).toEqual(["First", "Second café", "Third"]);
});

test.each([
  ["a garbled line", (text) => text.replace('"First"', '"Fir'), /damaged: event \d+.*kept as it is/],
  ["a missing line", (text) => text.split("\n").toSpliced(2, 1).join("\n"), /damaged: event 2/],
  ["a newer format", (text) => text.replace('"version":1', '"version":2'), /newer Outrigger/],
])("%s is reported, the file is kept and the other chats are listed", async (_, damage, cause) => {
  const world = await storedChat();
  const damaged = damage(readFileSync(logOf(world), "utf8"));
  writeFileSync(logOf(world), damaged);
  const other = await testApp({ base: world.base });
  await other.chat.send({ text: "Healthy" });
  await expect(other.app.chats.open(world.chat.id)).rejects.toThrow(cause);
  expect(await other.app.chats.list()).toHaveLength(2);
  expect(readFileSync(logOf(world), "utf8")).toBe(damaged);
});

test("a log cut at any line, as by a crash, reopens with every call answered and runs nothing", async () => {
  const world = await testApp({ settings: { access: "read-only" } });
  world.answerApprovals("allow");
  world.model.script({ calls: [1, 2].map((name) => ["write", { path: `${name}.txt`, content: "x" }]) });
  await world.chat.send({ text: "Write both" });
  const lines = readFileSync(logOf(world), "utf8").trimEnd().split("\n");
  for (const name of ["1.txt", "2.txt"]) rmSync(join(world.workspace, name));
  for (let kept = 2; kept < lines.length; kept++) {
    writeFileSync(logOf(world), `${lines.slice(0, kept).join("\n")}\n`);
    await world.reload();
    expect(world.chat.state).toMatchObject({ approvals: [], openCalls: [], openTurnSeq: undefined });
    expect(eventsOf(world.chat, "turn-end")[0].error.code).toBe("interrupted");
    await world.chat.send({ text: "go on" });
    expect(unpairedCalls(world.model.requests.at(-1))).toEqual([]);
  }
  expect(readdirSync(world.workspace)).toEqual([]);
});

test("two windows take turns on one chat, and the second cannot write while the first runs", async () => {
  const first = await storedChat();
  const second = await testApp({ base: first.base });
  const held = heldStep();
  first.model.script(held.step);
  const turn = first.chat.send({ text: "From the first" });
  await held.arrived;
  const same = await second.app.chats.open(first.chat.id);
  expect(second.app.chats.runsElsewhere(same.id)).toBe(true);
  await expect(same.send({ text: "Too early" })).rejects.toMatchObject({ code: "chat-busy" });
  await expect(second.app.chats.delete(same.id)).rejects.toMatchObject({ code: "chat-busy" });
  held.release("Done.");
  await turn;
  await same.send({ text: "From the second" });
  await first.chat.send({ text: "First again" });
  await first.reload();
  expect(prompts(first.chat).slice(2)).toEqual(["From the first", "From the second", "First again"]);
});

test("a store that cannot be written gives the cause, and the prompt is not taken", async () => {
  const world = await testApp();
  writeFileSync(join(world.storage, "chats"), "a file in the way");
  await expect(world.chat.send({ text: "Hello" })).rejects.toThrow(/cannot be saved.*writable/);
  rmSync(join(world.storage, "chats"));
  expect((await world.chat.send({ text: "Hello" })).reason).toBe("completed");
});

test("stored chats can be searched, renamed and deleted, and a lost summary is rebuilt", async () => {
  const world = await storedChat();
  const { id } = world.chat;
  world.app.chats.rename(world.chat, "Better name");
  await world.app.dispose();
  rmSync(logOf(world).slice(0, -1));
  const { chats } = (await testApp({ base: world.base })).app;
  expect(await chats.search("SECOND CAFÉ")).toMatchObject([{ id, title: "Better name", excerpt: "Second café" }]);
  await chats.delete(id);
  expect(readdirSync(join(world.storage, "chats"))).toEqual([]);
});

test("an export holds prompts, replies and results, and no content closes its own fence", async () => {
  const world = await testApp({ files: { "a.md": "```\ninner\n```\n" } });
  world.model.script(call("read", { path: "a.md" }), "It has a block.");
  await world.chat.send({ text: "What is in it?" });
  expect(toMarkdown("Title", world.chat.events())).toMatch(
    /^# Title.*What is in it\?.*````\n.*inner.*It has a block\./s,
  );
});

test("a chat and a side chat stored in format 1 open whole", async () => {
  const world = await testApp();
  cpSync(join(root, "test/fixtures/chats/v1"), world.storage, { recursive: true });
  expect(await world.app.chats.search("greeting")).toMatchObject([{ id: "main", title: "Greeting" }]);
  const chat = await world.app.chats.open("main");
  const stored = readFileSync(join(world.storage, "chats/main.jsonl"), "utf8").trimEnd().split("\n").slice(1);
  expect(chat.log.range(1)).toEqual(stored.map((line) => JSON.parse(line)));
  expect(chat.state).toMatchObject({
    goal: "Greet",
    tasks: [{ text: "Write it" }],
    queue: [{ note: { kind: "side-chat" } }],
  });
  expect(prompts(chat)).toEqual(["Write a greeting", "Plan it"]);
  const side = await world.app.sideChats.get("side");
  await side.chat.send({ text: "More?" });
  expect(JSON.stringify(world.model.requests[0])).toMatch(/We wrote a greeting.*Why that word\?/s);
});

test("any text parses as whole events, a torn end or a report of damage", () => {
  const line = fc.oneof(
    fc.string(),
    fc.json(),
    fc
      .record({
        seq: fc.integer({ min: 1, max: 3 }),
        type: fc.constantFrom("user", "assistant", "rewind", "new"),
        text: fc.jsonValue(),
        parts: fc.jsonValue(),
        toSeq: fc.integer(),
      })
      .map((event) => JSON.stringify(event)),
  );
  const property = fc.property(fc.array(line, { maxLength: 4 }), (lines) => {
    let seqs: number[];
    try {
      seqs = parseEvents(lines.join("\n"), 1, "log").events.map(({ seq }) => seq);
    } catch (error) {
      return void expect(error.code).toBe("chat-damaged");
    }
    expect(seqs).toEqual(seqs.map((_, index) => index + 1));
  });
  fc.assert(property, { seed: 1, numRuns: 2_000 });
});
