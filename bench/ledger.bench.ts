// What the ledger costs: the store after many edits, review after outside changes, and a change of thousands of files.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { rewind } from "../src/chat/rewind.ts";
import { startApp, writeFiles } from "../test/support/app.ts";
import { median, report, timed } from "./support.ts";

const EDITS = 300;
const LINES = 68_000;
const BIG = Array.from(
  { length: LINES },
  (_, at) => `<${at}> ${createHash("sha256").update(`${at}`).digest("hex")}\n`,
).join("");

const megabytesIn = (folder: string): number =>
  (existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [])
    .map((name) => statSync(join(folder, name)))
    .reduce((sum, found) => sum + (found.isFile() ? found.size / 1e6 : 0), 0);

/** Runs `work`, and reports the longest time for which the event loop did not turn. */
async function watchingStalls(name: string, work: () => Promise<unknown>): Promise<number> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  const ms = await timed(work);
  delays.disable();
  report(`${name}: longest stall`, { ours: delays.max / 1e6, baseline: 50, against: "the goal", maxRatio: 1 });
  return ms;
}

async function manyEdits() {
  const world = await startApp({ files: { big: BIG } });
  const { app, chat, storage } = world;
  const path = join(world.workspace, "big");
  const mark = (at: number) => `<${(at * 7919) % LINES}>`;
  await watchingStalls(`${EDITS} edits to a 5 MB file`, async () => {
    for (let at = 0; at < EDITS; at++) await world.callTool("edit", { path, oldText: mark(at), newText: "edited" });
  });
  const store = { ours: megabytesIn(join(storage, "ledger")), unit: "MB" };
  report("The store after them", { ...store, baseline: 50, against: "the goal", maxRatio: 1 });
  await watchingStalls("Reviewing and rewinding them", async () => {
    await app.files.review.describe(chat, path);
    await rewind(app.files.review, chat, { seq: chat.events().find(({ type }) => type === "user").seq });
  });
  if (world.read("big") !== BIG) throw new Error("The rewind did not restore the file.");
  await app.chats.delete(chat.id);
  report("The store after deleting the chat", {
    ours: megabytesIn(join(storage, "ledger")),
    baseline: store.ours,
    against: "before",
    unit: "MB",
  });
  await world.close();
}

async function outsideChanges() {
  const world = await startApp({ files: { big: BIG } });
  const path = join(world.workspace, "big");
  const reviews: Record<number, number> = {};
  for (let at = 1; at <= 100; at++) {
    await world.callTool("edit", { path, oldText: `<${at * 600}>`, newText: "edited" });
    await writeFile(path, world.read("big").replace(`<${at * 600 + 300}>`, "typed"));
    if (at !== 10 && at !== 100) continue;
    const samples: number[] = [];
    for (let run = 0; run < 7; run++)
      samples.push(await timed(() => world.app.files.review.describe(world.chat, path)));
    reviews[at] = median(samples);
  }
  report("Review of a 5 MB file after 100 edits with an outside change between each two", {
    ours: reviews[100],
    baseline: reviews[10],
    against: "after 10",
    maxRatio: 2,
  });
  await world.close();
}

async function thousandsOfFiles(count: number) {
  const text = (at: number, indent: string) =>
    Array.from({ length: 60 }, (_, line) => `${line % 4 ? "" : indent}call(${at}, ${line});\n`).join("");
  const filesWith = (indent: string) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [`src/${at % 50}/${at}.ts`, text(at, indent)]));
  const [before, after] = [filesWith("\t"), filesWith("  ")];
  const world = await startApp({ files: before });
  const { app, chat, workspace } = world;
  await chat.send({ text: "Format it" });
  const baseline = await timed(() => writeFiles(workspace, after));
  const version = (content: string) => ({
    kind: "file",
    mode: statSync(join(workspace, "src/0/0.ts")).mode & 0o777,
    size: content.length,
    read: async () => Buffer.from(content),
  });
  const changes = Object.keys(before).map((name) => ({
    path: join(workspace, name),
    before: version(before[name]),
    after: version(after[name]),
    ignored: false,
  }));
  const author = { chatId: chat.id, callId: "", title: "Format", certain: true };
  for (const [name, work] of [
    [`Recording ${count} formatted files`, () => app.files.ledger.record(author, changes)],
    ["Rewinding them", () => rewind(app.files.review, chat)],
  ] as const)
    report(name, { ours: await watchingStalls(name, work), baseline, against: "writing them" });
  if (readFileSync(join(workspace, "src/0/0.ts"), "utf8") !== text(0, "\t"))
    throw new Error("The rewind did not restore the files.");
  await world.close();
}

await manyEdits();
await outsideChanges();
await thousandsOfFiles(3_000);
