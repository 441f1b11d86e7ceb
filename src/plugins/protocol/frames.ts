// A frame is two 32-bit big-endian lengths, then that much JSON, then that many raw bytes.
// Both ends are Node processes, so this file uses `Buffer`; the webview never loads it.

import { OutriggerError } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { inMiB } from "./limits.ts";

const HEADER_BYTES = 8;

export interface FrameLimits {
  jsonBytes: number;
  payloadBytes: number;
}

function checkSizes(jsonBytes: number, payloadBytes: number, limits: FrameLimits): void {
  const [size, limit] =
    jsonBytes > limits.jsonBytes ? [jsonBytes, limits.jsonBytes] : [payloadBytes, limits.payloadBytes];
  if (size > limit) {
    throw new OutriggerError("too-large", `A message of ${inMiB(size)} is over the limit of ${inMiB(limit)}.`);
  }
}

/** All of a frame but its payload, which follows without being copied. */
export function encodeFrameHead(message: object, payloadBytes: number, limits: FrameLimits): Buffer {
  const json = JSON.stringify(message);
  const jsonBytes = Buffer.byteLength(json);
  checkSizes(jsonBytes, payloadBytes, limits);
  const head = Buffer.allocUnsafe(HEADER_BYTES + jsonBytes);
  head.writeUInt32BE(jsonBytes, 0);
  head.writeUInt32BE(payloadBytes, 4);
  head.write(json, HEADER_BYTES);
  return head;
}

/** Turns chunks into frames. It copies each byte once at most, and judges a frame's size before it makes room for it. */
export class FrameReader {
  private readonly header = Buffer.alloc(HEADER_BYTES);
  private body: Buffer | undefined;
  private filled = 0;

  constructor(
    private readonly limits: FrameLimits,
    private readonly onFrame: (message: unknown, payload: Buffer, bytes: number) => void,
  ) {}

  /** Where the rest of a large frame belongs. Bytes that were read straight into it need no copy. */
  get room(): Buffer | undefined {
    return this.body?.subarray(this.filled);
  }

  /** Throws on a frame that is too large or not JSON. The stream is of no use after that. */
  push(chunk: Buffer): void {
    for (let offset = 0; offset < chunk.length; ) {
      const target = this.body ?? this.header;
      const inPlace = chunk.buffer === target.buffer && chunk.byteOffset + offset === target.byteOffset + this.filled;
      const copied = inPlace ? chunk.length - offset : chunk.copy(target, this.filled, offset);
      offset += copied;
      this.filled += copied;
      if (this.filled < target.length) return;
      this.filled = 0;
      if (this.body) {
        this.body = undefined;
        this.deliver(target);
        continue;
      }
      const jsonBytes = this.header.readUInt32BE(0);
      const payloadBytes = this.header.readUInt32BE(4);
      checkSizes(jsonBytes, payloadBytes, this.limits);
      const size = jsonBytes + payloadBytes;
      if (offset + size > chunk.length) this.body = Buffer.allocUnsafe(size);
      else {
        this.deliver(chunk.subarray(offset, offset + size));
        offset += size;
      }
    }
  }

  private deliver(body: Buffer): void {
    const jsonBytes = this.header.readUInt32BE(0);
    const message = parseJson(body.toString("utf8", 0, jsonBytes));
    if (message === undefined) throw new OutriggerError("bad-frame", "A message is not valid JSON.");
    this.onFrame(message, body.subarray(jsonBytes), body.length);
  }
}
