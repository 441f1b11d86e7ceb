import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { modelContext, remembered } from "../../src/chat-log/context.ts";
import { ChatLog } from "../../src/chat-log/log.ts";
import { ChatStore } from "../../src/chat-log/store.ts";
import { imagesOverBudget, MAX_REQUEST_IMAGE_BYTES } from "../../src/models/image-budget.ts";
import type { EventOf } from "../../src/protocol/events.ts";
import type { Image, Message } from "../../src/protocol/messages.ts";
import { providerWith, sse } from "../models/support.ts";
import { scratchFolder } from "../plugins/install/support.ts";
import { root } from "../support/paths.ts";

const picture = (fill: number, bytes = 30): Image => ({
  mediaType: "image/png",
  data: Buffer.alloc(bytes, fill).toString("base64"),
});
const reply = { model: "p/m", parts: [{ type: "text" as const, text: "Seen." }] };
const ok = sse({ choices: [{ delta: { content: "Seen." }, finish_reason: "stop" }] }, "[DONE]");

function newChat(folder = scratchFolder(), id = "chat") {
  const store = new ChatStore(folder);
  const file = store.fileFor({ id, cwd: "/", createdAt: 0 });
  return { folder, store, file, log: new ChatLog([], file) };
}

const messagesOf = (log: ChatLog) => modelContext(remembered(log)).messages;
const imagesAt = (log: ChatLog, seq: number) => (log.at(seq) as EventOf<"user">).images;

test("a chat with 200 images of 1 MB stays small, sends the newest and tells of the others", async () => {
  const { store, file, log } = newChat();
  for (let number = 1; number <= 200; number++) {
    if (number > 1) log.append({ type: "assistant", ...reply });
    log.append({ type: "user", text: `Picture ${number}`, images: [picture(number, 1e6)] });
  }
  expect(statSync(file.path).size).toBeLessThan(100_000);
  const reopened = new ChatLog((await store.read("chat"))!.events);
  expect(imagesAt(reopened, 1)).toEqual([picture(1, 1e6)]);

  const { ask, requests, seen } = await providerWith("openai-compatible", ok);
  await ask("p/m", { messages: messagesOf(reopened) });
  const { text, body } = requests[0];
  const sent = text.split("data:image/png").length - 1;
  expect(sent).toBeGreaterThanOrEqual(6);
  expect(text.length).toBeLessThan(MAX_REQUEST_IMAGE_BYTES + 100_000);
  expect(body.messages.at(-1).content[1].image_url.url.endsWith(picture(200, 1e6).data)).toBe(true);
  expect(text.split("[1 image(s) left out: a request has room for the newest only").length - 1).toBe(200 - sent);
  expect(seen.warnings).toEqual([expect.stringContaining("the newest only")]);
});

const shown = (count: number, base64Length: number): Message => ({
  role: "user",
  text: "Look",
  images: Array(count).fill({ mediaType: "image/png", data: "", base64Length }),
});
const turns = (count: number, length: number): Message[] =>
  Array.from({ length: count }, (): Message[] => [{ role: "assistant", ...reply }, shown(1, length)]).flat();
const MIB = 1 << 20;

test.each<[string, Message[], number]>([
  ["none at the limit of bytes", turns(16, MIB), 0],
  ["down to half when one more comes", turns(17, MIB), 9],
  ["no more until the limit is passed again, so that the cache lasts", turns(25, MIB), 9],
  ["none at the limit of count", turns(100, 4), 0],
  ["down to half the count", turns(101, 4), 51],
  ["only as many as it must of those not yet seen", [...turns(1, MIB), ...turns(1, 4), shown(5, 4 * MIB)], 3],
])("a request leaves out %s", (_, messages, dropped) => {
  expect(imagesOverBudget(messages)).toBe(dropped);
});

test("images of prompts, queued prompts and results come back, are stored once, and go with the chat", async () => {
  const { folder, store, file, log } = newChat();
  const images = [picture(1), picture(2)];
  const bodies = [
    { type: "queued", prompt: { text: "Later", images } },
    { type: "user", text: "Later", images },
    { type: "tool-result", callId: "1", name: "read", ok: true, text: "", images },
  ] as const;
  for (const body of bodies) log.append(body);
  expect(JSON.parse(JSON.stringify((await store.read("chat"))!.events))).toMatchObject(bodies);
  expect(readFileSync(file.path, "utf8")).not.toContain(images[0].data);
  expect(readdirSync(`${file.path}.images`)).toHaveLength(2);
  await store.delete("chat");
  expect(readdirSync(folder)).toEqual([]);
});

test.each(["chat", "copy"])("a chat and its copy each keep their images when the %s is deleted", async (gone) => {
  const { folder, store, log } = newChat();
  log.append({ type: "user", text: "Look", images: [picture(1)] });
  newChat(folder, "copy").file.create(log.range(1));
  await store.delete(gone);
  const stored = await store.read(gone === "chat" ? "copy" : "chat");
  expect([imagesAt(log, 1), imagesAt(new ChatLog(stored!.events), 1)]).toEqual([[picture(1)], [picture(1)]]);
});

test("old images last as long as their log is written to", async () => {
  const { folder, store, file, log } = newChat();
  log.append({ type: "user", text: "Look", images: [picture(1)] });
  utimesSync(`${file.path}.images`, 1, 1);
  await store.deleteOlderThan(60_000);
  expect(imagesAt(log, 1)).toEqual([picture(1)]);
  utimesSync(file.path, 1, 1);
  await store.deleteOlderThan(60_000);
  expect(readdirSync(folder)).toEqual([]);
});

test("the model is told of an image whose file is gone", async () => {
  const { file, log } = newChat();
  log.append({ type: "user", text: "Look", images: [picture(1)] });
  rmSync(`${file.path}.images`, { recursive: true });
  const { ask, requests } = await providerWith("openai-compatible", ok);
  await ask("p/m", { messages: messagesOf(log) });
  expect(requests[0].body.messages.at(-1).content).toBe("Look\n[1 image(s) left out: their files are gone]");
});

test("a log that names a file outside its folder as an image is damaged", async () => {
  const { store, file, log } = newChat();
  log.append({ type: "user", text: "Look", images: [picture(1)] });
  writeFileSync(file.path, readFileSync(file.path, "utf8").replace(/"sha256":"\w+"/, '"sha256":"../chat.jsonl"'));
  await expect(store.read("chat")).rejects.toMatchObject({ code: "chat-damaged" });
});

test("stored images open alike, inline or in a file, and search passes over both", async () => {
  const folder = scratchFolder();
  cpSync(join(root, "test/fixtures/chat-images/v1/chats"), folder, { recursive: true });
  const store = new ChatStore(folder);
  const log = new ChatLog((await store.read("pictured"))!.events);
  expect(imagesAt(log, 2)![0].data).toMatch(/^iVBOR/);
  expect(imagesAt(log, 3)).toEqual(imagesAt(log, 2));
  expect(await store.search("[AS]")).toMatchObject([{ excerpt: "Inline, [as] before" }]);
  expect(await store.search("iVBOR")).toEqual([]);
});

test("search finds words across its pieces, in a last line with no end, and not in results", async () => {
  const { store, file, log } = newChat();
  log.append({ type: "user", text: "Title" });
  log.append({ type: "tool-result", callId: "1", name: "read", ok: true, text: "result ".repeat(100_000) });
  const long = `${"É".repeat(300_000)} "images":[{"x"}] end`;
  log.append({ type: "assistant", model: "m", parts: [{ type: "text", text: long }] });
  appendFileSync(file.path, '{"type": "user", "text": "Unended", "seq": 4, "time": 1}');
  const hits = async (query: string) => (await store.search(query)).length;
  expect([await hits(long.toLowerCase()), await hits("unended"), await hits("result")]).toEqual([1, 1, 0]);
});
