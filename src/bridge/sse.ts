import type { ServerResponse } from "node:http";
import type { Frame } from "../protocol/feed.ts";
import { type FeedSource, follow } from "./feed.ts";

export const HEARTBEAT_MS = 15_000;
/** A client that reads nothing for this long is dropped. It can resume from its last id. */
export const STALL_MS = 30_000;

function encode({ type, data }: Frame): string {
  return `${type === "event" ? `id: ${data.seq}\n` : ""}event: ${type}\ndata: ${JSON.stringify(data)}\n\n`;
}

export function streamEvents(source: FeedSource, afterSeq: number, response: ServerResponse): void {
  response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8", "cache-control": "no-store" });
  let stall: NodeJS.Timeout | undefined;
  const write = (text: string): boolean => {
    const ready = response.write(text);
    if (!ready) stall ??= setTimeout(() => response.destroy(), STALL_MS);
    return ready;
  };
  const heartbeat = setInterval(() => write(": heartbeat\n\n"), HEARTBEAT_MS);
  const feed = follow(source, afterSeq, {
    send: (frames) => write(frames.map(encode).join("")),
    end() {
      clearInterval(heartbeat);
      response.end();
    },
  });
  response.on("drain", () => {
    clearTimeout(stall);
    stall = undefined;
    if (!response.writableEnded) feed.resume();
  });
  response.on("close", () => {
    clearInterval(heartbeat);
    clearTimeout(stall);
    feed.dispose();
  });
}
