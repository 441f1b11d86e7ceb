// Where the side that installs plugins meets the side that runs them.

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

/** The file of a plugin's audit log in its `stateDir`. */
export const AUDIT_FILE = "audit.jsonl";
/** A cache that only the plugin's own process reads. */
export const COMPILED_FILE = "compiled.json";
