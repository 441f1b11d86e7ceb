import { ESCAPE_SEQUENCE, startOfLastLines } from "./escapes.ts";

/** A longer line can no longer be redrawn. This bounds both memory and the cost of one overwrite. */
const MAX_OPEN_LINE = 8_000;
/** How far back a program without a terminal can redraw, and how far right it can move. */
const PIPE_ROWS = 50;
const MAX_MOVE = 500;

const COLOURS = /\x1b\[[\d;:]*m/g;
const CONTROL = new RegExp(`${ESCAPE_SEQUENCE.source}|[\\x00-\\x08\\x0b-\\x1f\\x7f-\\x9f]`, "g");
const ALTERNATE_SCREEN = /^\?(?:\d+;)*(?:47|1047|1049)(?:;\d+)*$/;

// In an open line one UTF-16 unit is one cell: a wide character is followed by a filler, or is a surrogate pair.
const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6]/g;
const FILLER_OR_HALF = /[\uffff\ud800-\udfff]/gu;
const toCells = (text: string): string => text.replace(WIDE, "$&\uffff");
const fromCells = (cells: string): string => cells.replace(FILLER_OR_HALF, "");

/**
 * Terminal output as the lines that a person would read: no escapes, a redrawn line only in its last state, wrapped
 * lines whole, and nothing of a full-screen program. Unlike an emulator, it passes plain text at the speed of a copy.
 */
export class Transcript {
  private lines = [""];
  private row = 0;
  /** Counts from the start of the unwrapped line. */
  private col = 0;
  /** The last character filled its row, where the cursor stays until the next one comes. */
  private wrapPending = false;
  private saved = { fromEnd: 0, col: 0 };
  private cols = Number.MAX_SAFE_INTEGER;
  private rows = PIPE_ROWS;
  private alternate = false;

  /** `settle` gets the text that can no longer change, in order. */
  constructor(private readonly settle: (text: string) => void) {}

  get fullScreen(): boolean {
    return this.alternate;
  }

  /** The text after all that is settled. A program may still redraw it. */
  get open(): string {
    return fromCells(this.lines.join("\n"));
  }

  resize(cols: number, rows: number): void {
    this.cols = cols;
    this.rows = rows;
  }

  /** Takes whole escape sequences only. */
  write(output: string): void {
    const text = output.replace(COLOURS, "").replaceAll("\r\n", "\n");
    let from = 0;
    for (const match of text.matchAll(CONTROL)) {
      if (match.index > from) this.print(text.slice(from, match.index));
      from = match.index + match[0].length;
      this.control(match[0], match[1] ?? "", match[2]);
    }
    if (from < text.length) this.print(text.slice(from));
  }

  end(): void {
    const { open } = this;
    this.clear();
    this.alternate = false;
    if (open) this.settle(open);
  }

  private get line(): string {
    return this.lines[this.row] as string;
  }

  private set line(cells: string) {
    this.lines[this.row] = cells;
  }

  private get rowStart(): number {
    const col = this.wrapPending ? this.col - 1 : this.col;
    return col - (col % this.cols);
  }

  private clear(): void {
    this.lines = [""];
    this.row = 0;
    this.col = 0;
  }

  private print(text: string): void {
    if (this.alternate) return;
    let from = 0;
    // Lines that this same text pushes out of reach are settled without being looked at.
    const reachable = startOfLastLines(text, this.rows);
    for (;;) {
      const newline = text.indexOf("\n", from);
      this.put(text.slice(from, newline < 0 ? undefined : newline));
      if (newline < 0) break;
      from = newline + 1;
      if (from < reachable && this.row === this.lines.length - 1) {
        this.settle(`${this.open}\n${text.slice(from, reachable)}`);
        this.clear();
        from = reachable;
      } else if (++this.row === this.lines.length) this.lines.push("");
      this.col = 0;
      this.wrapPending = false;
    }
    const excess = Math.min(this.row, this.lines.length - this.rows);
    if (excess <= 0) return;
    this.row -= excess;
    this.settle(`${fromCells(this.lines.splice(0, excess).join("\n"))}\n`);
  }

  private put(text: string): void {
    if (!text) return;
    const cells = toCells(text);
    const { line, col } = this;
    this.line =
      col >= line.length ? line.padEnd(col) + cells : line.slice(0, col) + cells + line.slice(col + cells.length);
    this.col += cells.length;
    if (this.line.length > MAX_OPEN_LINE) this.end();
    this.wrapPending = this.col > 0 && this.col % this.cols === 0;
  }

  private control(sequence: string, parameters: string, final: string | undefined): void {
    if ((final === "h" || final === "l") && ALTERNATE_SCREEN.test(parameters)) this.alternate = final === "h";
    else if (sequence === "\x1bc") this.newPage();
    else if (this.alternate) return;
    else if (sequence === "\r") this.moveInRow(0);
    else if (sequence === "\b") this.moveInRow(this.col - this.rowStart - 1);
    else if (sequence === "\x1bM") this.moveRows(-1);
    else if (sequence === "\x1b7") this.command("s", 0, 0);
    else if (sequence === "\x1b8") this.command("u", 0, 0);
    else if (final && /^[\d;]*$/.test(parameters)) {
      const [first = 0, second = 0] = parameters.split(";").map((value) => Math.min(Number(value), MAX_MOVE));
      this.command(final, first, second);
    }
  }

  private command(final: string, first: number, second: number): void {
    const count = first || 1;
    const { line, col } = this;
    switch (final) {
      case "A":
      case "B":
        this.moveRows(final === "A" ? -count : count);
        break;
      case "C":
      case "D":
        this.moveInRow(col - this.rowStart + (final === "C" ? count : -count));
        break;
      case "E":
      case "F":
        this.moveRows(final === "F" ? -count : count);
        this.moveInRow(0);
        break;
      case "G":
        this.moveInRow(count - 1);
        break;
      case "H":
      case "f":
        this.row = 0;
        this.col = 0;
        this.wrapPending = false;
        this.moveRows(count - 1);
        this.moveInRow((second || 1) - 1);
        break;
      case "J":
        if (first === 2 || (first === 0 && this.row === 0 && col === 0 && this.lines.length >= this.rows))
          this.newPage();
        else if (first === 0) this.lines = [...this.lines.slice(0, this.row), line.slice(0, col)];
        break;
      case "K":
        if (first === 1) this.line = line.slice(col + 1).padStart(line.length);
        else this.line = line.slice(0, first === 0 ? col : this.rowStart);
        break;
      case "P":
        this.line = line.slice(0, col) + line.slice(col + count);
        break;
      case "@":
      case "X":
        if (col >= line.length) break;
        this.line = (line.slice(0, col) + " ".repeat(count) + line.slice(final === "X" ? col + count : col)).slice(
          0,
          MAX_OPEN_LINE,
        );
        break;
      case "s":
        this.saved = { fromEnd: this.lines.length - 1 - this.row, col };
        break;
      case "u":
        this.row = Math.max(0, this.lines.length - 1 - this.saved.fromEnd);
        this.col = this.saved.col;
        this.wrapPending = false;
        break;
    }
  }

  /** What a watcher wipes off the screen was there to be read, so it stays. */
  private newPage(): void {
    const page = this.open.trimEnd();
    this.clear();
    this.alternate = false;
    this.wrapPending = false;
    if (page) this.settle(`${page}\n`);
  }

  private moveInRow(column: number): void {
    this.col = this.rowStart + Math.max(0, Math.min(column, this.cols - 1, MAX_OPEN_LINE));
    this.wrapPending = false;
  }

  private moveRows(by: number): void {
    let start = this.rowStart;
    const column = Math.min(this.col - start, this.cols - 1);
    for (let step = 0; step < Math.abs(by); step++) {
      if (by < 0 && start > 0) start -= this.cols;
      else if (by > 0 && start + this.cols < this.line.length) start += this.cols;
      else if (by < 0 && this.row > 0) {
        this.row--;
        start = Math.floor(Math.max(0, this.line.length - 1) / this.cols) * this.cols;
      } else if (by > 0 && this.row < this.rows - 1) {
        if (++this.row === this.lines.length) this.lines.push("");
        start = 0;
      } else break;
    }
    this.col = start + column;
    this.wrapPending = false;
  }
}

/** A whole output as a person would read it. */
export function readable(output: string): string {
  let text = "";
  const transcript = new Transcript((settled) => {
    text += settled;
  });
  transcript.write(output);
  transcript.end();
  return text;
}
