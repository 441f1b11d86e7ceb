// What activation needs to know of the installed plugins. One small read, and no library.
import { readFileSync } from "node:fs";
import { oneLine } from "../../base/text.ts";
import { type OpenFolders, registryFile, visibleRecords } from "./layout.ts";
import type { PluginRecord } from "./registry-file.ts";

export interface TitledCommand {
  /** The id in the editor. */
  command: string;
  plugin: string;
  name: string;
  /** An alias has none, so that the palette lists each command once. */
  title?: string;
}

const commandId = (plugin: string, name: string): string => `outrigger.plugin.${plugin}.${name}`;

export const commandTitle = (pluginName: string, { name, summary }: { name: string; summary: string }): string =>
  `${oneLine(pluginName, 60)}: ${oneLine(summary, 160) || name}`;

export function titledCommands(records: readonly PluginRecord[]): TitledCommand[] {
  return records.flatMap(({ id: plugin, description }) =>
    (description?.commands ?? []).flatMap(({ name, summary, aliases }) => [
      {
        command: commandId(plugin, name),
        plugin,
        name,
        title: commandTitle(description?.name ?? plugin, { name, summary }),
      },
      ...aliases.map((alias) => ({ command: commandId(plugin, alias), plugin, name })),
    ]),
  );
}

export interface PluginIndex {
  commands: TitledCommand[];
  /** Some plugin has work of its own, or is linked and so has to be watched. */
  needsFeatures: boolean;
}

/** Of the enabled plugins of this window. The file is not validated here: `RegistryFile` does that, and reports it. */
export function readPluginIndex(storageDir: string, workspace: OpenFolders): PluginIndex {
  try {
    const { plugins }: { plugins: PluginRecord[] } = JSON.parse(readFileSync(registryFile(storageDir), "utf8"));
    const enabled = visibleRecords(plugins, workspace).filter((record) => record.enabled);
    return {
      commands: titledCommands(enabled),
      needsFeatures: enabled.some(({ description, code }) => description?.service || code === undefined),
    };
  } catch {
    // Most users have no plugins, and so no file.
    return { commands: [], needsFeatures: false };
  }
}
