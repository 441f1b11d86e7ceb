// Reads the ledger's append-only files. They are local and grow a little at a time, so the reads are synchronous.
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { NEWLINE } from "./content.ts";

/** Up to `most` bytes from `offset` on. A file that is missing has none. */
export function readFrom(path: string, offset: number, most = Number.POSITIVE_INFINITY): Buffer {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const room = Buffer.allocUnsafe(Math.max(0, Math.min(most, size - offset)));
  if (room.length === 0) return room;
  const descriptor = openSync(path, "r");
  try {
    return room.subarray(0, readSync(descriptor, room, 0, room.length, offset));
  } finally {
    closeSync(descriptor);
  }
}

/** Each with its ending. A last line without one is being written, or was torn by a kill. */
export function* wholeLines(bytes: Buffer): Generator<Buffer> {
  for (let from = 0, to = bytes.indexOf(NEWLINE) + 1; to > 0; from = to, to = bytes.indexOf(NEWLINE, to) + 1)
    yield bytes.subarray(from, to);
}
