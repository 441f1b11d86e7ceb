import * as vscode from "vscode";
import { deferred } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { AGENT_PTY, MAX_PENDING_INPUT, type ProcessInfo, type Size } from "../../protocol/terminal-host.ts";
import type { TabLink, TerminalApi } from "../../terminals/api.ts";
import { plainLabel } from "../notify.ts";
import { Pacing } from "./pacing.ts";
import { describeState, tabName } from "./wording.ts";

/** Turns off what a program that was cut short left on: mouse and focus reports, and held drawing. */
const QUIET_MODES = "\x1b[?1000;1002;1003;1004;2026l\x1b[0m";

/** A process that runs already, or a way to start one once the tab has a size. `undefined` closes the tab. */
export type TabSource = ProcessInfo | ((size: Size) => Promise<ProcessInfo | undefined>);

/** One terminal tab: the editor's end of a process in the terminal host. */
export class Tab implements vscode.Pseudoterminal {
  private readonly written = new vscode.EventEmitter<string>();
  private readonly renamed = new vscode.EventEmitter<string>();
  private readonly finished = new vscode.EventEmitter<number | undefined>();
  readonly onDidWrite = this.written.event;
  readonly onDidChangeName = this.renamed.event;
  readonly onDidClose = this.finished.event;

  /** Resolves once the editor has built the terminal, or closed it unbuilt. */
  readonly opened = deferred();
  info: ProcessInfo | undefined;
  size: Size = AGENT_PTY;
  private readonly pacing = new Pacing();
  private link: TabLink | undefined;
  private connecting: Promise<void> | undefined;
  /** What came from the terminal before the link was there. */
  private early = { input: "", drawn: false };
  private programTitle = "";
  private name = "";
  private rang = false;
  private over = false;

  constructor(
    private readonly terminals: TerminalApi,
    readonly source: TabSource,
    private readonly isWatched: () => boolean,
  ) {
    if (typeof source !== "function") this.info = source;
  }

  open(dimensions: vscode.TerminalDimensions | undefined): void {
    if (dimensions) this.setDimensions(dimensions);
    this.opened.resolve();
    this.connecting ??= this.connect().catch((error) => this.end(messageOf(error)));
  }

  /** The editor calls this for a reload too, so only `discard` ends the process. */
  close(): void {}

  /** The user closed the tab, which ends its process as in the built-in terminal. */
  async discard(): Promise<void> {
    this.opened.resolve();
    await this.connecting;
    this.link?.detach();
    const { info } = this;
    if (info && !info.end) await this.terminals.stop(info.id, { spareDaemons: info.owner.kind === "user" });
  }

  setDimensions({ columns, rows }: vscode.TerminalDimensions): void {
    this.size = { cols: columns, rows };
    this.link?.resize(this.size);
  }

  handleInput(data: string): void {
    const { input, drawn } = this.pacing.incoming(data);
    if (this.over) {
      if (input === "\r") this.finished.fire(undefined);
    } else if (this.link) {
      if (drawn) this.link.acknowledge();
      if (input) this.link.type(input);
    } else {
      this.early.drawn ||= drawn;
      if (this.early.input.length < MAX_PENDING_INPUT) this.early.input += input;
    }
    // The terminal's own answers start with an escape, and are no sign of the user.
    if (input && !input.startsWith("\x1b")) this.markSeen();
  }

  markSeen(): void {
    if (!this.rang) return;
    this.rang = false;
    this.rename();
  }

  private async connect(): Promise<void> {
    this.info = typeof this.source === "function" ? await this.source(this.size) : this.source;
    if (!this.info) return this.finished.fire(undefined);
    this.rename();
    const { size } = this;
    const link = await this.terminals.attach(this.info.id, size, {
      draw: (text, confirm) => this.written.fire(this.pacing.outgoing(text, confirm)),
      title: (title) => {
        this.programTitle = title;
        this.rename();
      },
      bell: () => {
        this.rang ||= !this.isWatched();
        this.rename();
      },
      changed: (info) => this.update(info),
    });
    this.link = link;
    if (size !== this.size) link.resize(this.size);
    if (this.early.drawn) link.acknowledge();
    if (this.early.input) link.type(this.early.input);
    this.early.input = "";
  }

  private update(info: ProcessInfo): void {
    this.info = info;
    this.rename();
    const { end, owner } = info;
    if (!end) return;
    // All else stays to be read: a command's output, a failure, or the last words of a login.
    if (owner.kind === "user" && owner.id === "shell" && end.reason === "exit" && end.code === 0) this.finished.fire(0);
    else
      this.end(
        `Process ${end.reason === "exit" && !end.signal && !end.timedOut ? "ended with " : ""}${describeState(info)}.`,
      );
  }

  private end(message: string): void {
    if (this.over) return;
    this.over = true;
    const text = message.replace(/\p{Cc}/gu, " ");
    this.written.fire(`${QUIET_MODES}\r\n\x1b[7m * \x1b[0m ${text} Press Enter to close this tab.\r\n`);
  }

  private rename(): void {
    const name = this.info && plainLabel(tabName(this.info, this.programTitle, this.rang));
    if (!name || name === this.name) return;
    this.name = name;
    this.renamed.fire(name);
  }
}
