import { type Deferred, deferred } from "../base/async.ts";
import { messageOf, OutriggerError } from "../base/errors.ts";
import { MAX_PENDING_INPUT } from "../protocol/terminal-host.ts";
import type { Child } from "./child.ts";

/** One write. A terminal's input queue holds 1,024 bytes on macOS and 4,096 on Linux. */
const CHUNK = 1_000;
/** Writes in one turn, so that a long paste does not keep the program's echo from being read. */
const CHUNKS_PER_TURN = 64;
const MAX_RETRY_MS = 50;
const END_OF_TEXT = 0x04;

const isLineEnd = (byte: number | undefined): boolean => byte === 0x0a || byte === 0x0d || byte === END_OF_TEXT;

/** A program's input: written in order, in bounded chunks, and never blocking the host. */
export class InputQueue {
  /** `undefined` closes the input. */
  private items: (Buffer | undefined)[] = [];
  private idle: Deferred<void> | undefined;
  private retryMs = 0;
  private failure: string | undefined;
  /** Bytes since the last line end. */
  private lineLength = 0;
  pending = 0;

  constructor(private readonly child: Child) {}

  get inMidLine(): boolean {
    return this.lineLength > 0;
  }

  /** Whether `bytes` would make a line longer than a terminal that collects lines can hold. */
  overfillsLine(bytes: Buffer): boolean {
    let length = this.lineLength;
    return bytes.some((byte) => {
      length = isLineEnd(byte) ? 0 : length + 1;
      return length > CHUNK;
    });
  }

  /** The kernel silently drops the rest of a long line. Ctrl+D in mid-line hands over the part so far, and adds nothing. */
  inParts(bytes: Buffer): Buffer {
    const parts: Buffer[] = [];
    let from = 0;
    let length = this.lineLength;
    for (let at = 0; at < bytes.length; at++) {
      length = isLineEnd(bytes[at]) ? 0 : length + 1;
      if (length < CHUNK || at === bytes.length - 1 || isLineEnd(bytes[at + 1])) continue;
      parts.push(bytes.subarray(from, at + 1), Buffer.of(END_OF_TEXT));
      from = at + 1;
      length = 0;
    }
    return Buffer.concat([...parts, bytes.subarray(from)]);
  }

  /** `typed` is false for a terminal's own answers, which belong to no line. */
  push(bytes: Buffer, typed = true): void {
    this.check();
    if (this.pending + bytes.length > MAX_PENDING_INPUT) {
      const limit = `${MAX_PENDING_INPUT / 1024 / 1024} MiB`;
      throw new OutriggerError(
        "too-large",
        `At most ${limit} of input can wait for a program. Pass it a file instead.`,
      );
    }
    if (typed) {
      const lineEnd = bytes.findLastIndex(isLineEnd);
      this.lineLength = lineEnd < 0 ? this.lineLength + bytes.length : bytes.length - lineEnd - 1;
    }
    this.pending += bytes.length;
    if (bytes.length > 0) this.enqueue(bytes);
  }

  close(): void {
    this.enqueue(undefined);
  }

  /** Drops what was not written yet. */
  discard(): void {
    this.items = [];
    this.pending = 0;
    this.lineLength = 0;
  }

  /** Resolves when all is written, and rejects if the program stopped reading. */
  async written(): Promise<void> {
    await this.idle?.promise;
    this.check();
  }

  private check(): void {
    if (this.failure) throw new OutriggerError("input-closed", `The process takes no input: ${this.failure}.`);
  }

  private enqueue(item: Buffer | undefined): void {
    this.items.push(item);
    if (this.idle) return;
    this.idle = deferred();
    this.pump();
  }

  private pump(): void {
    try {
      for (let chunk = 0; this.items.length > 0; chunk++) {
        if (chunk === CHUNKS_PER_TURN) return void setImmediate(() => this.pump());
        const [bytes] = this.items;
        const taken = bytes ? this.child.write(bytes.subarray(0, CHUNK)) : 0;
        if (bytes && taken === 0) {
          this.retryMs = Math.min(this.retryMs + 1, MAX_RETRY_MS);
          return void setTimeout(() => this.pump(), this.retryMs);
        }
        if (!bytes) this.child.closeInput();
        this.retryMs = 0;
        this.pending -= taken;
        if (bytes && taken < bytes.length) this.items[0] = bytes.subarray(taken);
        else this.items.shift();
      }
    } catch (error) {
      this.failure = messageOf(error).startsWith("EPIPE") ? "it has closed its input" : messageOf(error);
      this.discard();
    }
    this.idle?.resolve();
    this.idle = undefined;
  }
}
