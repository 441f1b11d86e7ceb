import type { ProcessInfo } from "../protocol/terminal-host.ts";
import type { Child } from "./child.ts";
import type { Screen } from "./screen.ts";

/** A program that has been silent for this long may be waiting for someone. */
const QUIET_MS = 250;
/** A program may turn echo off long after its last output. Such a prompt is found within this time. */
const RECHECK_MS = 3_000;

const ASKS_FOR_SECRET = /\b(?:pass(?:word|phrase|code)|pin|token|secret|api key)\b.*[:?›»]\s*$/i;
const ASKS = /(?:[[(]y(?:es)?\/no?(?:\/.*)?[\])]\s*[:?]?|\?|press (?:any key|enter).*)\s*$/i;

/** Notices when a program on a PTY waits for a password or an answer. */
export class PromptWatch {
  private waiting: ProcessInfo["waiting"];
  private timer: NodeJS.Timeout | undefined;
  private recheck: NodeJS.Timeout | undefined;
  /** Counts output and keys, so that a look which they overtook is dropped. */
  private changes = 0;
  private disposed = false;

  /** The user's own terminal is examined only where its line looks like a question, to keep typing fast. */
  constructor(
    private readonly child: Child,
    private readonly screen: Screen,
    private readonly usersOwn: boolean,
    private readonly onChange: (waiting: ProcessInfo["waiting"]) => void,
  ) {}

  touch(): void {
    if (this.disposed) return;
    this.changes++;
    if (this.timer) this.timer.refresh();
    else this.timer = setTimeout(() => this.look(), QUIET_MS);
    if (this.waiting === "input") this.set(undefined);
  }

  /** Echo is off while the kernel collects a line, or the program reads each key and says what for. */
  async atPassword(): Promise<boolean> {
    const line = this.screen.promptLine();
    const asks = ASKS_FOR_SECRET.test(line.replace(/[*•]+$/, ""));
    if (this.usersOwn && !asks && !/:\s*$/.test(line)) return false;
    const mode = await this.child.lineMode();
    return mode ? !mode.echo && (mode.canonical || asks) : asks;
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer);
    clearTimeout(this.recheck);
  }

  private async look(): Promise<void> {
    const { changes } = this;
    const password = await this.atPassword();
    if (this.disposed || changes !== this.changes) return;
    this.set(password ? "password" : ASKS.test(this.screen.promptLine()) ? "input" : undefined);
    clearTimeout(this.recheck);
    if (!this.usersOwn || password) this.recheck = setTimeout(() => this.look(), RECHECK_MS);
  }

  private set(waiting: ProcessInfo["waiting"]): void {
    if (waiting === this.waiting) return;
    this.waiting = waiting;
    this.onChange(waiting);
  }
}
