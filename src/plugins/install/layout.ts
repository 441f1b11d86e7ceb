// Where installed plugins are kept, and which of them a window sees. Activation reads this too, so it loads no library.

import { join } from "node:path";
import type { WindowPorts } from "../../protocol/ports.ts";
import type { PluginRecord } from "./registry-file.ts";

/** Where a repository keeps its own plugins, one folder each. */
export const WORKSPACE_PLUGINS = ".outrigger/plugins";

/** How often a window looks for what another has changed. Polling works on any file system, and before the file exists. */
export const REGISTRY_POLL_MS = 1_000;

export type OpenFolders = WindowPorts["workspace"];

export const registryFile = (storageDir: string): string => join(storageDir, "plugins", "registry.json");

/** Each install gets a new folder in here, so that one write of the registry switches from old code to new. */
export const codeRoot = (storageDir: string): string => join(storageDir, "plugins", "code");

export function codeDir(storageDir: string, { code, source }: PluginRecord): string {
  return code === undefined ? source : join(codeRoot(storageDir), code);
}

/** What outlives a plugin's code. Two repositories' plugins of one id share nothing. */
export function ownPaths(storageDir: string, { id, scope }: { id: string; scope?: { key: string } }) {
  const name = scope ? `${id}@${scope.key}` : id;
  const root = join(storageDir, "plugins");
  return {
    dataDir: join(root, "plugin-data", name),
    stateDir: join(root, "state", name),
    configFile: join(root, "config", `${name}.json`),
  };
}

/** One record for each id: the user's own, else that of the first open and trusted folder that has one. */
export function visibleRecords(records: readonly PluginRecord[], workspace: OpenFolders): PluginRecord[] {
  const visible = new Map<string, PluginRecord>();
  for (const folder of [undefined, ...(workspace.trusted() ? workspace.folders() : [])]) {
    for (const record of records) {
      if (record.scope?.folder === folder && !visible.has(record.id)) visible.set(record.id, record);
    }
  }
  return [...visible.values()];
}
