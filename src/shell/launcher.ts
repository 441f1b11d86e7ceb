import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { lazy } from "../base/async.ts";
import { head } from "../base/text.ts";
import type { WindowPorts } from "../protocol/ports.ts";
import {
  type LaunchSpec,
  MAX_SCROLLBACK,
  type Owner,
  type ProcessInfo,
  sameOwner,
  tempFolderName,
} from "../protocol/terminal-host.ts";
import { confineCommand } from "../sandbox/command.ts";
import { runtimeFiles } from "../sandbox/runtime-files.ts";
import type { SandboxStatus, WorkingSandbox } from "../sandbox/status.ts";
import type { Connection } from "./connection.ts";
import { commandEnvironment, TERMINAL, userEnvironment } from "./environment.ts";
import type { HostClient } from "./host-client.ts";
import { hostScript } from "./host-process.ts";
import type { Launch } from "./processes.ts";
import { findBash, findShim, requireFolder } from "./programs.ts";
import { bashArguments, checkCommand, quote } from "./script.ts";
import { maxLiveSetting } from "./settings.ts";

/** Enough to know a command by, in lists and in the history. */
export const MAX_TITLE = 2_000;

export interface LauncherEnvironment extends Pick<WindowPorts, "distDir" | "env" | "settings"> {
  sandbox(): Promise<SandboxStatus>;
  /** The variables that hold providers' keys. */
  keyVariables(): readonly string[];
}

export type CommandLaunch = Omit<Launch, "onOutput"> &
  Pick<LaunchSpec, "stdin" | "stream" | "logFolder" | "lifetimeMs" | "notify">;
export type TerminalLaunch = Pick<LaunchSpec, "owner" | "title" | "program" | "args" | "cwd" | "pty"> & {
  env?: Record<string, string | null>;
};
type Program = Pick<LaunchSpec, "program" | "args" | "env" | "reportFile" | "access" | "network"> & Partial<LaunchSpec>;

const FULL_RIGHTS = { access: "danger-full-access", network: true } as const;

/** Turns what was asked for and granted into what the host starts. */
export class Launcher {
  private scrollback = 1_000;
  private bash: string | undefined;
  private readonly shim = lazy(() => findShim(this.environment.env));

  constructor(
    private readonly client: HostClient,
    private readonly environment: LauncherEnvironment,
  ) {}

  setScrollback(lines: number): void {
    this.scrollback = Math.max(0, Math.min(MAX_SCROLLBACK, Math.floor(lines) || 0));
  }

  /** Why a confined command would run unconfined, if it would. */
  async missingSandbox(): Promise<string | undefined> {
    const status = await this.environment.sandbox();
    return status.kind === "none" ? status.problem : undefined;
  }

  /** The folder that an owner's sandboxes see as /tmp. */
  tempFolder({ address }: Connection, owner: Owner): string {
    return join(address.folder, tempFolderName(owner));
  }

  async startTerminal(launch: TerminalLaunch): Promise<ProcessInfo> {
    await requireFolder(launch.cwd);
    const env = userEnvironment(this.environment.env, { ...TERMINAL, ...launch.env });
    const spec = { ...launch, ...FULL_RIGHTS, ...(await this.common()), env, stdin: true };
    return (await this.client.started()).request("launch", spec);
  }

  /** `first` is called before any event of the process. The caller has checked the folder. */
  async startCommand(launch: CommandLaunch, first?: (info: ProcessInfo) => void): Promise<ProcessInfo> {
    const { run, grant, env = {}, title, ...rest } = launch;
    checkCommand(run, env);
    const [host, sandbox] = await Promise.all([
      this.client.started(),
      grant.access === "danger-full-access" ? undefined : this.environment.sandbox(),
    ]);
    const program = await (sandbox && sandbox.kind !== "none"
      ? this.confined(launch, host, sandbox)
      : this.unconfined(launch, host));
    return host.request(
      "launch",
      { ...rest, ...(await this.common()), ...program, title: head(title, MAX_TITLE) },
      first,
    );
  }

  private async common(): Promise<Pick<LaunchSpec, "maxLive" | "scrollback" | "shim">> {
    return { maxLive: maxLiveSetting(this.environment.settings), scrollback: this.scrollback, shim: await this.shim() };
  }

  private async findBash(): Promise<string> {
    this.bash ??= await findBash(this.environment.env);
    return this.bash;
  }

  private variables({ pty, grant }: CommandLaunch): Record<string, string> {
    const withheld = grant.access === "danger-full-access" ? [] : this.environment.keyVariables();
    return commandEnvironment(userEnvironment(this.environment.env), Boolean(pty) && !this.client.ptyProblem, withheld);
  }

  private async unconfined(launch: CommandLaunch, host: Connection): Promise<Program> {
    const { run } = launch;
    const env = { ...this.variables(launch), ...launch.env };
    if (typeof run !== "string") return { ...FULL_RIGHTS, program: run[0] ?? "", args: run.slice(1), env };
    const reportFile = join(host.address.folder, randomUUID());
    const args = bashArguments({ run, reportFile, isolated: false });
    return { ...FULL_RIGHTS, program: await this.findBash(), args, env, reportFile };
  }

  private async confined(launch: CommandLaunch, host: Connection, sandbox: WorkingSandbox): Promise<Program> {
    const { run, grant, owner, cwd } = launch;
    const tempDir = this.tempFolder(host, owner);
    mkdirSync(tempDir, { recursive: true, mode: 0o700 });
    const { helper, expose, ports } = grant.network ? NO_SERVERS : await this.reachServers(host, owner);
    const reportFile = join(tempDir, `.${randomUUID()}`);
    const script = { run, reportFile, helper, isolated: sandbox.kind === "bubblewrap" };
    const confined = confineCommand(sandbox, {
      grant: { ...grant, hidden: [...grant.hidden, host.address.folder] },
      argv: [await this.findBash(), ...bashArguments(script)],
      env: this.variables(launch),
      innerEnv: launch.env,
      pty: Boolean(launch.pty) && !this.client.ptyProblem,
      cwd,
      tempDir,
      expose,
      ports,
    });
    return { ...confined, access: grant.access, network: grant.network, reportFile };
  }

  /** A server that was allowed the network once is in reach of its owner's later commands, and nothing else is. */
  private async reachServers(host: Connection, owner: Owner): Promise<ServerAccess> {
    const serving = (info: ProcessInfo): boolean => !info.end && info.network && sameOwner(info.owner, owner);
    if (!this.client.processes.some(serving)) return NO_SERVERS;
    const { socket, ports } = await host.request("sharePorts", { owner });
    if (!socket) return { ports };
    const script = hostScript(this.environment.distDir);
    const relay = [process.execPath, script, "relay", socket].map(quote).join(" ");
    // The editor itself may lie in a covered folder, as an AppImage does in /tmp.
    const expose = [...runtimeFiles(process.execPath, Boolean(process.versions.electron)), script, socket];
    return { helper: `ELECTRON_RUN_AS_NODE=1 NODE_OPTIONS= ${relay}`, expose };
  }
}

interface ServerAccess {
  helper?: string;
  expose?: string[];
  ports?: number[];
}

const NO_SERVERS: ServerAccess = {};
