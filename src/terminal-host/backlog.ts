import { startOfLastLines } from "../base/escapes.ts";

/** Below this, looking for lines to drop costs more than it saves. */
const FIRST_TRIM = 64 * 1024;
/** Distinct colour changes carried over a gap. Later ones override earlier ones, so only a gradient has more. */
const MAX_CARRIED = 256;

const NOT_PLAIN = /[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f]|\x1b(?!\[[\d;:]*[mK])/;

/** Text and colours only: it asks nothing, sets no mode or title, and never moves the cursor up. */
export const isPlain = (text: string): boolean => !NOT_PLAIN.test(text);

/** The colour changes of `text` that still hold at its end. */
function coloursAfter(text: string): string {
  const reset = Math.max(0, text.lastIndexOf("\x1b[0m"), text.lastIndexOf("\x1b[m"));
  const changes = new Set<string>();
  for (const [change] of text.slice(reset).matchAll(/\x1b\[[\d;:]*m/g)) {
    changes.delete(change);
    changes.add(change);
  }
  return [...changes].slice(-MAX_CARRIED).join("");
}

/** Output that a terminal has yet to draw, less the plain lines that would only scroll out of its scrollback. */
export class Backlog {
  private fixed = "";
  private plain = "";
  private trimAt = FIRST_TRIM;

  /** `reach`: how many lines push everything before them out of the terminal. */
  constructor(private readonly reach: () => number) {}

  get length(): number {
    return this.fixed.length + this.plain.length;
  }

  push(text: string, skippable: boolean): void {
    if (skippable) {
      this.plain += text;
      if (this.plain.length >= this.trimAt) this.trim();
    } else this.fixed = this.take() + text;
  }

  take(): string {
    this.trim();
    const text = this.fixed + this.plain;
    this.fixed = "";
    this.plain = "";
    this.trimAt = FIRST_TRIM;
    return text;
  }

  private trim(): void {
    const start = startOfLastLines(this.plain, this.reach());
    if (this.plain[start - 2] === "\r") {
      this.plain = `${coloursAfter(this.plain.slice(0, start))}\r${this.plain.slice(start)}`;
    }
    this.trimAt = Math.max(FIRST_TRIM, 2 * this.plain.length);
  }
}
