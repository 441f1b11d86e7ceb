// Opening a long chat and listing many, each at the usual size and at ten times that.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createApp } from "../src/app/create-app.ts";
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

for (const [name, measure, usual] of [
  ["Opening", opening, 10_000],
  ["Listing", listing, 1_000],
] as const) {
  const baseline = await measure(usual);
  report(`${name} at ten times the size`, { ours: await measure(usual * 10), baseline, against: "the usual size" });
}
