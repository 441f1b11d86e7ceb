// A 100 kB reply at 50 deltas a second, into the real view in Chromium, after a short and a long history.
import { setTimeout as sleep } from "node:timers/promises";
import { startApp } from "../test/support/app.ts";
import { startBrowser } from "../test/webview/browser.ts";
import { addMessages, nextStream, roomyProvider, section } from "../test/webview/material.ts";
import { report } from "./support.ts";

const REPLY_CHARS = 100_000;
const DELTA_CHARS = 200;
const DELTA_MS = 20;

let reply = "";
for (let number = 1; reply.length < REPLY_CHARS; number++) reply += section(number);

async function streamAfter(browser, messages: number) {
  const world = await startApp();
  await world.ports.settings.update("providers", roomyProvider(world.model));
  addMessages(world.chat, messages);
  const view = await browser.open(world);
  const devtools = await view.page.context().newCDPSession(view.page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const sample = async () => {
    await view.drawn();
    await devtools.send("HeapProfiler.collectGarbage");
    const { metrics } = await devtools.send("Performance.getMetrics");
    const metric = (wanted: string) => metrics.find(({ name }) => name === wanted).value;
    return { nodes: metric("Nodes"), heapMb: metric("JSHeapUsedSize") / 1e6, workMs: metric("TaskDuration") * 1000 };
  };
  const streaming = nextStream(world.model);
  await view.send("Write it all out.");
  const stream = await streaming;
  view.posted.length = 0;
  const quarters = [];
  for (let at = 0; at < reply.length; at += DELTA_CHARS) {
    stream.write(reply.slice(at, at + DELTA_CHARS));
    await sleep(DELTA_MS);
    if (at % (REPLY_CHARS / 4) === 0) quarters.push(await sample());
  }
  stream.end();
  await view.see(".answer", "Step 1");
  const frames = view.posted.flatMap((message) => JSON.parse(message).frames ?? []);
  const bytes = Buffer.byteLength(view.posted.join(""));
  await view.close();
  await world.close();
  return { bytes, frames: frames.length, quarters };
}

const browser = await startBrowser();
try {
  const short = await streamAfter(browser, 10);
  const long = await streamAfter(browser, 5_000);
  const textBytes = Buffer.byteLength(JSON.stringify(reply));
  const beyondText = ({ bytes, frames }) => (bytes - 2 * textBytes) / frames;
  report("Bytes to the view after 5,000 messages", {
    ours: long.bytes,
    baseline: 2 * textBytes + 100 * long.frames,
    against: `twice the text and 100 for each of ${long.frames} frames`,
    unit: "bytes",
    maxRatio: 1,
  });
  report("Bytes per frame beyond the text after 5,000 messages", {
    ours: beyondText(long),
    baseline: beyondText(short),
    against: "after 10",
    unit: "bytes",
    maxRatio: 1.1,
  });
  const [, first, half, third, end] = long.quarters;
  const against = "at 50 kB";
  report("DOM nodes at 100 kB, detached ones included", {
    ours: end.nodes,
    baseline: half.nodes,
    against,
    unit: "nodes",
    maxRatio: 1.1,
  });
  report("Heap at 100 kB", { ours: end.heapMb, baseline: half.heapMb, against, unit: "MB" });
  report("The page's work for the last 25 kB", {
    ours: end.workMs - third.workMs,
    baseline: half.workMs - first.workMs,
    against: "for the second 25 kB",
  });
} finally {
  await browser.close();
}
