import * as vscode from "vscode";
import { delay } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import type { Owner, ProcessInfo, Size } from "../../protocol/terminal-host.ts";
import type { TerminalApi } from "../../terminals/api.ts";
import { notify, plainLabel } from "../notify.ts";
import { Tab, type TabSource } from "./tab.ts";
import { OWNER_NAMES, shortTitle, tabName } from "./wording.ts";

const MAX_OPENING_MS = 5_000;
/** The editor passes the focus into a webview 50 ms after it was given. */
const FOCUS_SETTLE_MS = 100;
const STARTUP_MS = 3_000;

/** The editor fills a panel that it finds empty at startup with a terminal of its own, which may come after ours. */
function keepInFront(restored: vscode.Terminal): void {
  restored.show(true);
  if (!vscode.window.terminals.every(tabOf)) return;
  const watching = vscode.window.onDidOpenTerminal((terminal) => {
    if (tabOf(terminal)) return;
    watching.dispose();
    if (!restored.exitStatus) restored.show(true);
  });
  setTimeout(() => watching.dispose(), STARTUP_MS);
}

export function iconOf({ kind, id }: Owner): vscode.ThemeIcon {
  return new vscode.ThemeIcon({ user: id === "shell" ? "terminal" : "sparkle", agent: "robot", plugin: "plug" }[kind]);
}

export function tabOf(terminal: vscode.Terminal | undefined): Tab | undefined {
  const pty = (terminal?.creationOptions as vscode.ExtensionTerminalOptions | undefined)?.pty;
  return pty instanceof Tab ? pty : undefined;
}

/** This window's tabs. A process has at most one. */
export class Tabs {
  /** Processes at a password prompt of which the user has been told. */
  private readonly prompting = new Set<string>();

  constructor(private readonly terminals: TerminalApi) {}

  watch(): vscode.Disposable[] {
    const { window, workspace } = vscode;
    const followScrollback = (): void =>
      this.terminals.setScrollback(workspace.getConfiguration("terminal.integrated").get("scrollback", 1_000));
    followScrollback();
    return [
      workspace.onDidChangeConfiguration(followScrollback),
      // The editor creates a profile's tab without opening a closed panel.
      window.onDidOpenTerminal((terminal) => {
        if (typeof tabOf(terminal)?.source === "function") terminal.show();
      }),
      window.onDidChangeActiveTerminal((terminal) => tabOf(terminal)?.markSeen()),
      window.onDidCloseTerminal((terminal) => {
        if (terminal.exitStatus?.reason === vscode.TerminalExitReason.Shutdown) return;
        tabOf(terminal)
          ?.discard()
          .catch((error) => notify("error", `A closed tab's process did not stop: ${messageOf(error)}`));
      }),
      this.terminals.onDidChange((info) => this.askForPassword(info)),
    ];
  }

  /** The size that a new tab will most likely have. */
  get likelySize(): Size | undefined {
    return tabOf(vscode.window.terminals.findLast(tabOf))?.size;
  }

  optionsFor(source: TabSource, name: string, owner: Owner): vscode.ExtensionTerminalOptions {
    const isWatched = (): boolean => vscode.window.state.focused && tabOf(vscode.window.activeTerminal) === pty;
    const pty: Tab = new Tab(this.terminals, source, isWatched);
    return { name: plainLabel(name), pty, iconPath: iconOf(owner), isTransient: true };
  }

  terminalFor(info: ProcessInfo): vscode.Terminal {
    const open = vscode.window.terminals.find((terminal) => tabOf(terminal)?.info?.id === info.id);
    return open ?? vscode.window.createTerminal(this.optionsFor(info, tabName(info, "", false), info.owner));
  }

  async show(id: string): Promise<void> {
    await this.focus(await this.terminals.get(id));
  }

  /** Shows it twice: a webview that a closing palette gave the focus to takes it late, and so from the new tab. */
  async focus(info: ProcessInfo): Promise<void> {
    const terminal = this.terminalFor(info);
    terminal.show();
    await Promise.race([tabOf(terminal)?.opened.promise, delay(MAX_OPENING_MS)]);
    await delay(FOCUS_SETTLE_MS);
    if (vscode.window.activeTerminal === terminal && !terminal.exitStatus) terminal.show();
  }

  /** Brings back the tabs that this window had before it reloaded. */
  async restore(): Promise<void> {
    const all = await this.terminals.list();
    const restored = all.filter(({ tab }) => tab).map((info) => this.terminalFor(info));
    const last = restored.at(-1);
    if (last) keepInFront(last);
    for (const info of all) this.askForPassword(info);
  }

  /** The tab comes up but leaves the focus alone: keys meant for a file must not become a password. */
  private askForPassword(info: ProcessInfo): void {
    const { id, owner } = info;
    if (info.waiting !== "password" || info.end) return void this.prompting.delete(id);
    if (owner.kind === "user" || this.prompting.has(id)) return;
    this.prompting.add(id);
    const inView = tabOf(vscode.window.activeTerminal)?.info?.id === id;
    this.terminalFor(info).show(true);
    if (inView) return;
    const command = `The ${OWNER_NAMES[owner.kind].toLowerCase()}'s command "${shortTitle(info.title)}"`;
    const message = `${command} asks for a password. Type it in its tab; it is not recorded or sent to the model.`;
    void notify("info", message, "Go to Tab").then((choice) => {
      if (choice && this.terminals.find(id)) void this.focus(info);
    });
  }
}
