import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../base/errors.ts";
import { HeadTail } from "../base/head-tail.ts";
import { head } from "../base/text.ts";
import { LOG_SIZE } from "../protocol/terminal-host.ts";

/** Smaller pieces wait in memory, so that a short command costs one write. */
const WRITE_AT = 32_000;

/** A command's readable output on disk. The start is written as it comes; the end, once it is known. */
export class Log {
  private fd: number | undefined;
  private onDisk = false;
  private headRoom = LOG_SIZE.head;
  private unwritten = "";
  private rest: HeadTail | undefined;
  private failure: string | undefined;

  constructor(private readonly path: string) {}

  push(text: string): void {
    const start = this.rest ? "" : head(text, this.headRoom);
    this.headRoom -= start.length;
    this.unwritten += start;
    if (this.unwritten.length >= WRITE_AT) this.write();
    if (start.length === text.length) return;
    this.rest ??= new HeadTail(0, LOG_SIZE.tail);
    this.rest.push(text.slice(start.length));
  }

  read(): string {
    const note = this.failure ? `[The log could not be stored: ${this.failure}]\n` : "";
    return `${note}${this.onDisk ? readFileSync(this.path, "utf8") : ""}${this.unwritten}${this.rest ?? ""}`;
  }

  close(): void {
    this.unwritten += this.rest ?? "";
    this.rest = undefined;
    if (this.unwritten) this.write();
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  /** On a full or read-only disk the command goes on, and its capped log stays in memory. */
  private write(): void {
    if (this.failure) return;
    try {
      if (this.fd === undefined) mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      this.fd ??= openSync(this.path, "w", 0o600);
      writeFileSync(this.fd, this.unwritten);
      this.onDisk = true;
      this.unwritten = "";
    } catch (error) {
      this.failure = messageOf(error);
    }
  }
}
