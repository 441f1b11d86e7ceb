import { homedir } from "node:os";
import * as vscode from "vscode";
import type { App } from "../../app/app.ts";
import { codeOf, OutriggerError } from "../../base/errors.ts";
import { CLIS } from "../../protocol/clis.ts";
import type { ProcessInfo, Size } from "../../protocol/terminal-host.ts";
import type { LaunchPlan } from "../../terminals/clis.ts";
import { notify } from "../notify.ts";
import { type Choice, confirmLaunch } from "./pickers.ts";
import type { Tabs } from "./tabs.ts";

const WITHOUT_PTY =
  "Terminals run on pipes meanwhile: full-screen programs, line editing, hidden passwords and resizing will not work.";

export const nameOf = (target: string): string => CLIS.find(({ id }) => id === target)?.name ?? "Shell";

/** Starts the user's shell and CLIs. */
export class TabLauncher {
  private toldOfPipes = false;

  constructor(
    private readonly app: App,
    private readonly tabs: Tabs,
  ) {}

  /** For a caller that gave arguments: it shows no dialog. */
  async open({ target, mode }: Choice, cwd = this.defaultFolder()): Promise<{ id: string }> {
    this.requireTrust();
    return this.reveal(await this.start(await this.app.clis.plan(target, mode, cwd)));
  }

  /** For the palette: asks for the folder, and for consent. */
  async openAsking(choice: Choice): Promise<{ id: string } | undefined> {
    const info = await this.startAsking(choice);
    return info && this.reveal(info);
  }

  /** The editor reports a profile that is not given as an error, so the tab comes first and closes on a No. */
  profile(target: string): vscode.TerminalProfile {
    const start = (size: Size): Promise<ProcessInfo | undefined> =>
      this.startAsking({ target, mode: "interactive" }, size);
    return new vscode.TerminalProfile(this.tabs.optionsFor(start, nameOf(target), { kind: "user", id: target }));
  }

  private async startAsking(choice: Choice, size?: Size): Promise<ProcessInfo | undefined> {
    this.requireTrust();
    const { clis, ports } = this.app;
    const { target, mode } = choice;
    const several = ports.workspace.folders().length > 1;
    const cwd = several
      ? (await vscode.window.showWorkspaceFolderPick({ placeHolder: "Start in which folder?", ignoreFocusOut: true }))
          ?.uri.fsPath
      : this.defaultFolder();
    if (!cwd) return undefined;
    const plan = await clis.plan(target, mode, cwd).catch((error) => {
      if (codeOf(error) !== "not-installed") throw error;
    });
    if (!plan) return this.install(choice, size);
    if (target !== "shell" && !(await clis.hasConsent(plan))) {
      if (!(await confirmLaunch(`Run ${nameOf(target)}?`, plan, "Run"))) return undefined;
      // In a read-only store the question only comes again.
      await clis.recordConsent(plan).catch(() => {});
    }
    return this.start(plan, size);
  }

  private async install(choice: Choice, size?: Size): Promise<ProcessInfo | undefined> {
    const name = nameOf(choice.target);
    const plan = await this.app.clis.planInstall(choice.target);
    if (!(await confirmLaunch(`${name} is not installed. Install it?`, plan, "Install"))) return undefined;
    const info = await this.start(plan, size);
    const watching = this.app.terminals.onDidChange(async ({ id, end }) => {
      if (id !== info.id || !end) return;
      watching.dispose();
      if (end.code !== 0 || !(await notify("info", `${name} is installed.`, "Open"))) return;
      await vscode.commands.executeCommand(`outrigger.terminal.open.${choice.target}`);
    });
    return info;
  }

  private async start(plan: LaunchPlan, size = this.tabs.likelySize): Promise<ProcessInfo> {
    const info = await this.app.terminals.open({ ...plan, size });
    if (info.ptyProblem && !this.toldOfPipes) {
      this.toldOfPipes = true;
      void notify("warning", `${info.ptyProblem} ${WITHOUT_PTY}`);
    }
    return info;
  }

  private async reveal(info: ProcessInfo): Promise<{ id: string }> {
    await this.tabs.focus(info);
    return { id: info.id };
  }

  private defaultFolder(): string {
    const file = vscode.window.activeTextEditor?.document.uri;
    const folders = this.app.ports.workspace.folders();
    const current = file && vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath;
    return folders.find((folder) => folder === current) ?? folders[0] ?? homedir();
  }

  /** A shell's prompt and a CLI both run what they find in the folder. */
  private requireTrust(): void {
    if (this.app.ports.workspace.trusted()) return;
    const fix = 'Run "Workspaces: Manage Workspace Trust" to trust it.';
    throw new OutriggerError("untrusted", `Terminals do not start in a workspace that is not trusted. ${fix}`);
  }
}
