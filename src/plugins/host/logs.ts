import { Emitter } from "../../base/emitter.ts";
import { clipMiddle } from "../../base/text.ts";
import type { LogLine } from "../contract.ts";

const KEPT_LINES = 500;
const MAX_LINE_CHARS = 16_000;

/** The newest lines of each plugin. */
export class Logs {
  private readonly added = new Emitter<LogLine>();
  readonly onLog = this.added.event;
  private readonly lines = new Map<string, LogLine[]>();

  add(id: string, level: LogLine["level"], text: string): void {
    const line = { id, time: Date.now(), level, text: clipMiddle(text.trimEnd(), MAX_LINE_CHARS) };
    const lines = this.lines.get(id) ?? [];
    this.lines.set(id, lines);
    if (lines.push(line) > KEPT_LINES) lines.shift();
    this.added.fire(line);
  }

  of(id: string): readonly LogLine[] {
    return [...(this.lines.get(id) ?? [])];
  }
}
