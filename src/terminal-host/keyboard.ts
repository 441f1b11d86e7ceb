import { delay, serial } from "../base/async.ts";
import { attempt, OutriggerError } from "../base/errors.ts";
import { ESCAPE_SEQUENCE } from "../base/escapes.ts";
import type { Input } from "../protocol/terminal-host.ts";
import type { Child } from "./child.ts";
import { InputQueue } from "./input-queue.ts";
import { encodeHex, encodeKey, encodePaste, type KeyModes } from "./keys.ts";

/** The user counts as typing for this long after a key, and for longer in the middle of a line. */
const TYPING_MS = 1_500;
const MID_LINE_MS = 8_000;
/** How long the agent's keys wait for the user, and for the program to take them. */
const MAX_USER_WAIT_MS = 60_000;
const MAX_WRITE_WAIT_MS = 5_000;
const MAX_TYPED_LINE = 100_000;

const ESCAPES = new RegExp(ESCAPE_SEQUENCE.source, "g");
/** What a terminal sends by itself: answers to queries, and focus. */
const REPORT = /^(?:\x1b\[[?>]?[\d;]*(?:[cnRtuIO]|\$y)|\x1b[\]P][^\x07\x1b]*(?:\x07|\x1b\\))+$/;
const NO_MODES: KeyModes = {
  applicationCursorKeysMode: false,
  applicationKeypadMode: false,
  bracketedPasteMode: false,
};

export interface KeyboardLinks {
  /** Absent on pipes. */
  modes?(): KeyModes;
  /** Shows text in the tab alone. */
  echo(text: string): void;
  interrupt(): void;
  /** Whether the program is reading a password. */
  atPassword(): boolean | Promise<boolean>;
  /** Gets the password so far at each key, and `done` with Enter. */
  password(text: string, done: boolean): void;
}

/** The one way into a process, shared by the user and the agent. The user goes first. */
export class Keyboard {
  private readonly queue: InputQueue;
  private readonly userTurn = serial();
  private readonly agentTurn = serial();
  private typingUntil = 0;
  private withdrawals = 0;
  /** When the user pressed Ctrl+C, if nothing but Enter was typed since. */
  interruptedAt: number | undefined;
  /** The user's line so far: a password on a PTY, and any line on pipes. */
  private line = "";
  private lineIsPassword: boolean | undefined;

  constructor(
    private readonly child: Child,
    private readonly links: KeyboardLinks,
  ) {
    this.queue = new InputQueue(child);
  }

  /** A terminal's answer to a query. A program that does not read its answers gets no more. */
  reply(text: string): void {
    attempt(() => this.queue.push(Buffer.from(text), false));
  }

  fromUser(data: string): Promise<void> {
    if (REPORT.test(data)) {
      if (this.links.modes) this.reply(data);
      return Promise.resolve();
    }
    if (data.includes("\x03")) this.interruptedAt = performance.now();
    else if (data !== "\r") this.interruptedAt = undefined;
    this.typingUntil = performance.now() + (/[^\x00-\x1f]$/.test(data) ? MID_LINE_MS : TYPING_MS);
    return this.userTurn(async () => {
      if (!this.links.modes) return this.editLine(data);
      // Ctrl+C must not wait behind a paste that the program is not reading.
      if (data === "\x03") this.queue.discard();
      this.lineIsPassword ??= await this.links.atPassword();
      if (this.lineIsPassword) this.followPassword(data);
      if (/[\r\n\x03]/.test(data)) this.lineIsPassword = undefined;
      await this.write(Buffer.from(data));
    });
  }

  /** The program has begun to read a password, perhaps after keys that ended no line. */
  passwordBegins(): void {
    this.lineIsPassword = true;
  }

  /** Drops the agent's keys that still wait for the user. */
  withdraw(): void {
    this.withdrawals++;
  }

  /** Resolves with the bytes that the program has not taken yet. */
  fromAgent(input: Input): Promise<number> {
    const { withdrawals } = this;
    return this.agentTurn(async () => {
      for (
        const deadline = performance.now() + MAX_USER_WAIT_MS;
        performance.now() < this.typingUntil;
        await delay(50)
      ) {
        if (performance.now() < deadline) continue;
        throw new OutriggerError("user-typing", "The user is typing in this terminal, so nothing was sent. Try later.");
      }
      if (withdrawals !== this.withdrawals) throw new OutriggerError("stopped", "Stopped. Nothing was sent.");
      this.interruptedAt = undefined;
      const onPty = this.links.modes !== undefined;
      const bytes = this.encode(input);
      if (input.kind === "interrupt" || (!onPty && input.kind === "keys" && bytes.equals(Buffer.of(3)))) {
        this.queue.discard();
        if (onPty) this.queue.push(Buffer.of(3));
        else this.links.interrupt();
        return 0;
      }
      const endsInput = !onPty && input.kind === "keys" && bytes.at(-1) === 4;
      await this.write(endsInput ? bytes.subarray(0, -1) : bytes);
      if (endsInput || (input.kind === "text" && input.eof)) {
        // On a terminal the first Ctrl+D only hands over an unfinished line.
        if (onPty) this.queue.push(Buffer.from(this.queue.inMidLine ? "\x04\x04" : "\x04"));
        else this.queue.close();
      }
      const waited = new AbortController();
      await Promise.race([this.queue.written(), delay(MAX_WRITE_WAIT_MS, waited.signal)]).finally(() => waited.abort());
      return this.queue.pending;
    });
  }

  private encode(input: Input): Buffer {
    const modes = (): KeyModes => this.links.modes?.() ?? NO_MODES;
    if (input.kind === "interrupt") return Buffer.of(3);
    if (input.kind === "text") return Buffer.from(input.text);
    if (input.kind === "paste") {
      const { text, bracketed = modes().bracketedPasteMode } = input;
      return Buffer.from(this.links.modes ? encodePaste(text, bracketed) : text);
    }
    const keys = input.keys.map((key) => encodeKey(key, modes())).join("");
    const named = this.links.modes ? keys : keys.replaceAll("\r", "\n");
    return Buffer.concat([Buffer.from(input.literal), encodeHex(input.hex), Buffer.from(named)]);
  }

  private async write(bytes: Buffer): Promise<void> {
    const split = this.links.modes && this.queue.overfillsLine(bytes) && (await this.child.lineMode())?.canonical;
    this.queue.push(split ? this.queue.inParts(bytes) : bytes);
  }

  private followPassword(data: string): void {
    for (const key of data.replace(ESCAPES, "")) {
      if (key === "\r" || key === "\n") this.links.password(this.line, true);
      this.line = edited(this.line, key);
    }
    this.links.password(this.line, false);
  }

  /** Pipes have no line discipline, so this echoes, erases, and turns Ctrl+C and Ctrl+D into what they mean. */
  private editLine(data: string): void {
    let echo = "";
    try {
      for (const key of data.replace(ESCAPES, "").replaceAll("\r\n", "\n")) {
        const { line } = this;
        this.line = key === "\x04" ? "" : edited(line, key);
        if (key === "\r" || key === "\n") {
          echo += "\r\n";
          this.queue.push(Buffer.from(`${line}\n`));
        } else if (key === "\x03") {
          echo += "^C\r\n";
          this.links.interrupt();
        } else if (key === "\x04") {
          if (line) this.queue.push(Buffer.from(line));
          else this.queue.close();
        } else if (this.line.length > line.length) echo += key;
        else echo += "\b \b".repeat([...line.slice(this.line.length)].length);
      }
    } finally {
      this.links.echo(echo);
    }
  }
}

/** A line after one more key. */
function edited(line: string, key: string): string {
  if (key === "\x7f" || key === "\b") return line.replace(/.$/su, "");
  if ("\r\n\x03\x15".includes(key)) return "";
  return (key < " " && key !== "\t") || line.length >= MAX_TYPED_LINE ? line : line + key;
}
