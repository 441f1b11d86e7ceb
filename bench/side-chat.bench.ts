// What a fork costs: time, memory, and the share of its first request that a real server finds in its cache.
import { startApp } from "../test/support/app.ts";
import { startLlama } from "../test/support/llama.ts";
import { storeLongChat } from "./long-chat.ts";
import { compare, report, timed } from "./support.ts";

function heapMegabytes(): number {
  globalThis.gc!();
  return process.memoryUsage().heapUsed / 1e6;
}

async function forking(count: number) {
  const world = await startApp();
  const { chats, sideChats } = world.app;
  storeLongChat(world.storage, "long", world.workspace, count);
  // Code that is compiled on first use is not the chat's memory.
  sideChats.fork(world.chat);
  const before = heapMegabytes();
  const chat = await chats.open("long");
  const alone = heapMegabytes() - before;
  for (let forks = 0; forks < 10; forks++) sideChats.fork(chat);
  const ours = heapMegabytes() - before;
  report(`A chat of ${count} events with ten forks`, {
    ours,
    baseline: alone,
    against: "alone",
    unit: "MB",
    maxRatio: 1.1,
  });
  const times = await compare(
    15,
    () => timed(() => sideChats.fork(chat)),
    () => timed(() => sideChats.fork(world.chat)),
  );
  report(`Fork a chat of ${count} events`, { ...times, against: "an empty chat", maxExtra: 5 });
  await world.close();
}

async function caching() {
  const llama = await startLlama();
  for (const provider of Object.keys(llama.providers)) {
    const world = await startApp({ settings: { providers: llama.providers, model: `${provider}/parrot` } });
    await world.chat.send({ text: "How does the cart work?" });
    const parent = await world.chat.send({ text: "Where is the discount applied?" });
    const fork = await world.app.sideChats.fork(world.chat).chat.send({ text: "Why there?" });
    if (parent.error ?? fork.error) throw new Error((parent.error ?? fork.error).message);
    report(`Cached in a fork's first request (llama.cpp, ${provider})`, {
      ours: fork.usage.cacheReadTokens,
      baseline: parent.usage.inputTokens,
      against: "the parent's prompt",
      unit: "tokens",
      minRatio: 0.95,
    });
    await world.close();
  }
  await llama.close();
}

await forking(10_000);
await forking(100_000);
await caching();
