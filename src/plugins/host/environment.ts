import * as z from "zod";
import type { Chats } from "../../chat/chats.ts";
import type { Access, ApprovalRequest, Boundary, Permit } from "../../protocol/access.ts";
import { type Settings, setting } from "../../protocol/settings.ts";
import type { SandboxStatus } from "../../sandbox/status.ts";
import type { Processes } from "../../shell/processes.ts";
import type { InstallPort } from "../contract.ts";
import { PLUGIN_TIMEOUTS_MS } from "../protocol/limits.ts";

export interface ProviderView {
  id: string;
  name: string;
  api: string;
  baseUrl: string;
  keyVariables: readonly string[];
  builtin: boolean;
  models: readonly string[];
  key?: { source: "stored" | "env"; variable?: string };
}

export interface ProviderChange {
  name: string;
  baseUrl?: string;
  apiKeyEnv?: string;
  models?: string[];
}

/** The part of the model registry that plugins can reach. No call here gives out a key. */
export interface ModelRegistry {
  providers(): Promise<ProviderView[]>;
  fetchModels(providerId: string, options: { key?: string; signal: AbortSignal }): Promise<{ id: string }[]>;
  /** Keeps the fields that `change` leaves out. A new provider is OpenAI-compatible. */
  changeProvider(id: string, change: ProviderChange): Promise<void>;
  removeProvider(id: string): Promise<void>;
  storeKey(providerId: string, key: string): Promise<void>;
  clearKey(providerId: string): Promise<void>;
  proxy(): { url: string; noProxy: string[] } | undefined;
  setProxy(proxy: { url: string; noProxy: string[] } | undefined): Promise<void>;
}

/** All that running plugins needs from the rest of the product. */
export interface PluginEnvironment {
  distDir: string;
  storageDir: string;
  env: NodeJS.ProcessEnv;
  settings: Settings;
  installPort: InstallPort;
  chats: Chats;
  processes: Processes;
  models: ModelRegistry;
  /** The user's setting, held to reading in an untrusted workspace. */
  access(): Access;
  boundary(): Promise<Boundary>;
  sandbox(): Promise<SandboxStatus>;
  permitFor(asker: string): Permit;
  confirm(asker: string, request: ApprovalRequest): Promise<boolean>;
  notify(level: "info" | "warning" | "error", message: string): void;
  /** The files that are not ignored, relative to `folder`, until `onFile` returns false. Resolves with whether it saw all. */
  listFiles(folder: string, signal: AbortSignal, onFile: (path: string) => boolean): Promise<boolean>;
}

const DAY_SEC = 86_400;
const timeoutSetting = setting(
  "plugins.timeoutSec",
  z
    .number()
    .positive()
    .max(DAY_SEC)
    .default(PLUGIN_TIMEOUTS_MS.default / 1000),
);
const idleSetting = setting("plugins.idleSec", z.number().min(0).max(DAY_SEC).default(900));

export interface Timing {
  /** For calls that have no timeout of their own. */
  timeoutMs: number;
  /** 0 is never. */
  idleMs: number;
}

export const timingOf = (settings: Settings): Timing => ({
  timeoutMs: timeoutSetting(settings) * 1000,
  idleMs: idleSetting(settings) * 1000,
});
