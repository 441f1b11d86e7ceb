// Where the side that installs plugins meets the side that runs them.

import type { Event } from "../base/emitter.ts";
import type { Hooks } from "../protocol/hooks.ts";
import type { Tool } from "../tools/tool.ts";
import type { PluginDescription } from "./protocol/description.ts";
import type { ResultOf } from "./protocol/methods.ts";
import type { Permission } from "./protocol/permissions.ts";

/** A plugin that is installed, enabled and accepted by the user. */
export interface RunnablePlugin {
  id: string;
  /** Absolute and free of links, as `entry` is. */
  dir: string;
  entry: string;
  /** What the user accepted. */
  permissions: readonly Permission[];
  /** Made on the first write. */
  dataDir: string;
  /** Holds the audit log and compiled TypeScript. It can be deleted with the plugin. */
  stateDir: string;
  /** Read at each start. */
  readConfig(): Promise<object>;
  /** The user lets it run where there is no sandbox. */
  trustedUnconfined: boolean;
  /** From its last start. With it, commands, tools and hooks are offered while the plugin is idle. */
  description?: PluginDescription;
}

export interface PluginState {
  /** `idle` starts on first use. `restarting` waits after a crash. `failed` stays so until `start` is called. */
  status: "idle" | "starting" | "running" | "restarting" | "failed";
  error?: string;
  /** Of `error`: `no-sandbox`, `dependency`, `crashed`, `timeout`, … */
  code?: string;
  pid?: number;
  description?: PluginDescription;
}

export interface LogLine {
  id: string;
  time: number;
  level: "trace" | "debug" | "info" | "warn" | "error";
  text: string;
}

export interface CommandResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface CommandOptions {
  signal?: AbortSignal;
  onOutput?(text: string, stream: "stdout" | "stderr"): void;
}

type Change = Promise<ResultOf<"plugins.remove">>;

/** What running plugins need to know of, and can ask of, the installed ones. `asker` is the calling plugin's id. */
export interface InstallPort {
  /** Resolves once each enabled plugin has been given to `set`. Awaited before tools and hooks. */
  ready(): Promise<void>;
  /** Disabled ones too. */
  list(): Promise<ResultOf<"plugins.list">["plugins"]>;
  /** Where a plugin of this id keeps its data, installed or not. */
  dataDirOf(id: string): string;
  /** A start has ended with a description that differs from the one given to `set`. */
  remember(id: string, description: PluginDescription): Promise<void>;
  /** Must ask the user to accept the new plugin's permissions. */
  install(asker: string, archive: { filename: string; zip: Uint8Array; force: boolean }): Change;
  /** Must ask the user. */
  enable(asker: string, id: string): Change;
  disable(asker: string, id: string): Change;
  /** Keeps the data. */
  remove(asker: string, id: string): Change;
}

/** Runs plugins. A call that names an id that was not `set` rejects with code `not-found`. */
export interface PluginSupervisor {
  /** Adds a plugin as idle, after stopping the one of the same id. Starts nothing. */
  set(plugin: RunnablePlugin): Promise<void>;
  /** Stops and forgets a plugin. Those that depend on it fail, and name it. */
  delete(id: string): Promise<void>;
  /** Starts a plugin after its `deps`, also one that has failed. Rejects with the cause. */
  start(id: string): Promise<PluginDescription>;
  /** Starts each idle plugin that has work of its own or no description yet. Never rejects. */
  startServices(): Promise<void>;
  /** Back to idle, after `onShutdown`. */
  stop(id: string): Promise<void>;
  restart(id: string): Promise<PluginDescription>;
  state(id: string): PluginState | undefined;
  /** Fires with the id whose state has changed. */
  readonly onDidChange: Event<string>;
  /** `name` may be an alias. Starts an idle plugin. */
  runCommand(id: string, name: string, argv: readonly string[], options?: CommandOptions): Promise<CommandResult>;
  /** The newest lines, also of earlier starts in this window. */
  logs(id: string): readonly LogLine[];
  readonly onLog: Event<LogLine>;
  tools(): Promise<Tool[]>;
  readonly hooks: Hooks;
  dispose(): Promise<void>;
}

/** The file of a plugin's audit log in its `stateDir`. */
export const AUDIT_FILE = "audit.jsonl";
/** A cache that only the plugin's own process reads. */
export const COMPILED_FILE = "compiled.json";
