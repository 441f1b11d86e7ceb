// Searches a log in small pieces, so that a long chat does not hold up the editor.
import { createReadStream } from "node:fs";
import { oneLine } from "../base/text.ts";
import type { ChatEvent } from "../protocol/events.ts";
import { textOf } from "./context.ts";
import { isWhole, parseLine } from "./log-lines.ts";

const PIECE_BYTES = 256 * 1024;
/** Most of a log is in lines that show by their start that they are neither a prompt nor a reply. */
const OTHER_EVENT = /^\{"seq":\d+,"time":\d+,"type":"(?!user"|assistant")/;
const START_BYTES = 64;
/** Older logs have a prompt's images in its line. Inside a JSON string the quotes would be escaped. */
const INLINE_IMAGES = '"images":[{"';

function textIn(pieces: Buffer[]): string {
  if (OTHER_EVENT.test(Buffer.concat(pieces, START_BYTES).toString("latin1"))) return "";
  const line = Buffer.concat(pieces);
  const from = line.indexOf(INLINE_IMAGES);
  const to = from < 0 ? -1 : line.indexOf("]", from);
  const fields = parseLine(to < 0 ? `${line}` : `${line.subarray(0, from)}"images":[${line.subarray(to)}`);
  if (!fields || !isWhole(fields, Number(fields.seq))) return "";
  const event = fields as unknown as ChatEvent;
  return event.type === "user" ? event.text : event.type === "assistant" ? textOf(event) : "";
}

/** The words around `wanted`, which is in lower case. */
export function excerptOf(text: string, wanted: string): string | undefined {
  const at = text.toLowerCase().indexOf(wanted);
  return at < 0 ? undefined : oneLine(text.slice(Math.max(0, at - 30)), 120);
}

/** An excerpt of the first prompt or reply that holds `wanted`. */
export async function searchLog(path: string, wanted: string, signal?: AbortSignal): Promise<string | undefined> {
  let pieces: Buffer[] = [];
  for await (const piece of createReadStream(path, { highWaterMark: PIECE_BYTES, signal }) as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = piece.indexOf(0x0a); end >= 0; end = piece.indexOf(0x0a, start)) {
      const excerpt = excerptOf(textIn([...pieces, piece.subarray(start, end)]), wanted);
      if (excerpt) return excerpt;
      pieces = [];
      start = end + 1;
    }
    pieces.push(piece.subarray(start));
  }
  return excerptOf(textIn(pieces), wanted);
}
