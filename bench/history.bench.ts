// Opening a long chat and listing many, each at the usual size and at ten times that, and searching a huge one.
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createApp } from "../src/app/app.ts";
import { startApp } from "../test/support/app.ts";
import { storeLongChat } from "./long-chat.ts";
import { compare, report, timed } from "./support.ts";

const collected = (work) => () => {
  globalThis.gc!();
  return timed(work);
};

async function opening(count: number) {
  const world = await startApp();
  const path = storeLongChat(world.storage, "long", world.workspace, count);
  const result = await compare(
    11,
    collected(() => createApp(world.ports).chats.open("long")),
    collected(() =>
      readFileSync(path, "utf8")
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ),
  );
  await world.close();
  report(`Open a chat of ${count} events`, { ...result, against: "reading and parsing its file", maxRatio: 2 });
  return result.ours;
}

async function listing(count: number) {
  const world = await startApp();
  for (let index = 0; index < count; index++) storeLongChat(world.storage, `chat-${index}`, world.workspace, 10);
  await world.app.chats.list();
  const folder = join(world.storage, "chats");
  const summaries = () => readdirSync(folder).filter((name) => name.endsWith(".json"));
  const result = await compare(
    11,
    collected(() => createApp(world.ports).chats.list()),
    collected(() => summaries().map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")))),
  );
  await world.close();
  report(`List ${count} chats`, { ...result, against: "reading and parsing their summaries", maxRatio: 2 });
  return result.ours;
}

/** The longest time that the event loop stands still during `work`. */
async function longestStall(work: () => Promise<unknown>): Promise<number> {
  let [last, longest] = [performance.now(), 0];
  const tick = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(tick, 1);
  await work();
  tick();
  clearInterval(timer);
  return longest;
}

async function searching(what: string, events: number, images: number) {
  const world = await startApp();
  const path = storeLongChat(world.storage, "long", world.workspace, events);
  // Inline, as in older logs, which is the worst case.
  const image = { mediaType: "image/png", data: "A".repeat(1e6) };
  for (let seq = events + 1; seq <= events + images; seq++) {
    appendFileSync(path, `${JSON.stringify({ seq, time: 1, type: "user", text: "Look", images: [image] })}\n`);
  }
  await world.app.chats.list();
  const search = () => world.app.chats.search("in no chat");
  const parse = async () =>
    readFileSync(path, "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  const against = "reading and parsing its file";
  report(`Search 100 MB of ${what}`, {
    ...(await compare(5, collected(search), collected(parse))),
    against,
    maxRatio: 1,
  });
  const stalls = await compare(
    5,
    () => longestStall(search),
    () => longestStall(parse),
  );
  report("Its longest stall", { ...stalls, against, maxRatio: 0.1 });
  await world.close();
}

await searching("text", 260_000, 0);
await searching("images", 10, 100);

for (const [name, measure, usual] of [
  ["Opening", opening, 10_000],
  ["Listing", listing, 1_000],
] as const) {
  const baseline = await measure(usual);
  report(`${name} at ten times the size`, { ours: await measure(usual * 10), baseline, against: "the usual size" });
}
