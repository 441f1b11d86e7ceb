import { delay, serial } from "../base/async.ts";
import { attempt, OutriggerError } from "../base/errors.ts";
import type { Input } from "../protocol/terminal-host.ts";
import type { Child } from "./child.ts";
import { InputQueue } from "./input-queue.ts";
import { encodeHex, encodeKey, encodePaste, type KeyModes } from "./keys.ts";
import type { Unechoed } from "./unechoed.ts";
import { PipeInput, PtyInput, type PtyLinks } from "./user-input.ts";

/** The user counts as typing for this long after a key, and for longer in the middle of a line. */
const TYPING_MS = 1_500;
const MID_LINE_MS = 8_000;
/** How long the agent's keys wait for the user, and for the program to take them. */
const MAX_USER_WAIT_MS = 60_000;
const MAX_WRITE_WAIT_MS = 5_000;
/** More input than this is a paste. */
const MAX_KEYS_AT_ONCE = 1_000;

/** What a terminal sends by itself: answers to queries, and focus. */
const REPORT = /^(?:\x1b\[[?>]?[\d;]*(?:[cnRtuIO]|\$y)|\x1b[\]P][^\x07\x1b]*(?:\x07|\x1b\\))+$/;
const NO_MODES: KeyModes = {
  applicationCursorKeysMode: false,
  applicationKeypadMode: false,
  bracketedPasteMode: false,
};

/** The user's keys that wait for earlier ones. `length` counts those on their way too. */
const nothingUnsent = () => ({ waiting: "", length: 0, dropped: new AbortController() });

export interface KeyboardLinks {
  /** Absent on pipes. */
  terminal?: Omit<PtyLinks, "write"> & { modes(): KeyModes };
  /** Shows text in the tab alone. */
  echo(text: string): void;
  interrupt(): void;
  /** Gets what the user types unseen. */
  unechoed: Unechoed;
  /** It is the user's own shell, where a line on pipes is a command. */
  usersOwn: boolean;
}

/** The one way into a process, shared by the user and the agent. The user goes first. */
export class Keyboard {
  private readonly queue: InputQueue;
  private readonly user: PtyInput | PipeInput;
  private readonly userTurn = serial();
  private readonly agentTurn = serial();
  private unsent = nothingUnsent();
  private typingUntil = 0;
  private withdrawals = 0;
  /** When the user pressed Ctrl+C, if nothing but Enter was typed since. */
  interruptedAt: number | undefined;

  constructor(
    private readonly child: Child,
    private readonly links: KeyboardLinks,
  ) {
    const queue = new InputQueue(child);
    const { terminal, unechoed } = links;
    this.queue = queue;
    this.user = terminal
      ? new PtyInput(unechoed, { ...terminal, write: (data) => this.write(Buffer.from(data)) })
      : new PipeInput(links.usersOwn ? undefined : unechoed, {
          ...links,
          write: (text) => queue.push(Buffer.from(text)),
          close: () => queue.close(),
        });
  }

  /** A terminal's answer to a query. A program that does not read its answers gets no more. */
  reply(text: string): void {
    attempt(() => this.queue.push(Buffer.from(text), false));
  }

  fromUser(data: string): Promise<void> {
    if (REPORT.test(data)) {
      if (this.links.terminal) this.reply(data);
      return Promise.resolve();
    }
    if (data.includes("\x03")) this.interruptedAt = performance.now();
    else if (data !== "\r") this.interruptedAt = undefined;
    this.typingUntil = performance.now() + (/[^\x00-\x1f]$/.test(data) ? MID_LINE_MS : TYPING_MS);
    // Ctrl+C must not wait behind a paste that the program is not reading. Keys are never dropped.
    if (data === "\x03" && this.links.terminal) {
      if (this.unsent.length > MAX_KEYS_AT_ONCE) {
        this.unsent.dropped.abort();
        this.unsent = nothingUnsent();
      }
      this.queue.discard();
    }
    const { unsent } = this;
    unsent.waiting += data;
    unsent.length += data.length;
    return this.userTurn(async () => {
      const keys = unsent.waiting;
      unsent.waiting = "";
      try {
        if (keys) await this.user.send(keys, unsent.dropped.signal);
      } finally {
        unsent.length -= keys.length;
      }
    });
  }

  /** Called before output is handed on. */
  review(): void {
    if (this.user instanceof PtyInput) this.user.review();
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
      const onPty = this.links.terminal !== undefined;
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
    const modes = (): KeyModes => this.links.terminal?.modes() ?? NO_MODES;
    if (input.kind === "interrupt") return Buffer.of(3);
    if (input.kind === "text") return Buffer.from(input.text);
    if (input.kind === "paste") {
      const { text, bracketed = modes().bracketedPasteMode } = input;
      return Buffer.from(this.links.terminal ? encodePaste(text, bracketed) : text);
    }
    const keys = input.keys.map((key) => encodeKey(key, modes())).join("");
    const named = this.links.terminal ? keys : keys.replaceAll("\r", "\n");
    return Buffer.concat([Buffer.from(input.literal), encodeHex(input.hex), Buffer.from(named)]);
  }

  private async write(bytes: Buffer): Promise<void> {
    const split = this.links.terminal && this.queue.overfillsLine(bytes) && (await this.child.lineMode())?.canonical;
    this.queue.push(split ? this.queue.inParts(bytes) : bytes);
  }
}
