// Joins the side that installs plugins to the side that runs them.
import type { Event } from "../base/emitter.ts";
import type { PluginSupervisor } from "../plugins/contract.ts";
import { createCatalog } from "../plugins/install/catalog.ts";
import { Inventory, type PluginInfo } from "../plugins/install/inventory.ts";
import { registryFile } from "../plugins/install/layout.ts";
import { Library } from "../plugins/install/library.ts";
import { Registry } from "../plugins/install/registry.ts";
import type { Check } from "../protocol/doctor.ts";
import type { Hooks } from "../protocol/hooks.ts";
import { accessSetting } from "../protocol/settings.ts";
import type { Core, Part } from "./core.ts";
import type { Models } from "./models.ts";
import { type TitledCommand, titledCommands } from "./plugin-index.ts";
import { createSupervisor } from "./plugin-supervisor.ts";
import type { Terminals } from "./terminals.ts";

export type { CommandResult, LogLine } from "../plugins/contract.ts";
export { type Consent, consentText, refuseToAsk } from "../plugins/install/consent.ts";
export type { InstallOptions } from "../plugins/install/installer.ts";
export { checkNewName, scaffoldPlugin } from "../plugins/install/scaffold.ts";
export type { PluginInfo };

export interface Plugins extends Part {
  hooks: Hooks;
  library: Library;
  supervisor: PluginSupervisor;
  /** Reads what is installed, once, and starts the plugins that have work of their own. Never rejects. */
  ready(): Promise<void>;
  /** After the workspace's folders, trust or own plugins have changed. Never rejects. */
  catchUp(): Promise<void>;
  /** As last seen. `library.list` looks at the disk first. */
  known(): PluginInfo[];
  /** Of all installed plugins, also those that are disabled or belong to another workspace. */
  allCommands(): TitledCommand[];
  onDidChange: Event<void>;
}

export function createPlugins(core: Core, parts: { terminals: Terminals; models: Models }): Plugins {
  const { ports } = core;
  const registry = new Registry(registryFile(ports.storageDir));
  const catalog = createCatalog({
    storageDir: ports.storageDir,
    inventory: () => inventory,
    library: () => library,
    ask: (asker, title, [subject = "", ...reasons]) =>
      ports.confirm(asker, { title, subject, reasons, need: { kind: "none" }, access: accessSetting(ports.settings) }),
  });
  const supervisor = createSupervisor(core, parts, catalog);
  const inventory: Inventory = new Inventory(ports, registry, supervisor);
  const library: Library = new Library({ ports, registry, inventory, supervisor });
  return {
    library,
    supervisor,
    hooks: supervisor.hooks,
    tools: () => supervisor.tools(),
    ready: inventory.ready,
    catchUp: () => inventory.ready().then(() => inventory.catchUp()),
    known: () => inventory.list(),
    allCommands: () => titledCommands(registry.records),
    onDidChange: inventory.onDidChange,
    doctor: async () => [await examine(await library.list(), core)],
    async dispose() {
      await Promise.all([inventory.dispose(), supervisor.dispose()]);
    },
  };
}

async function examine(plugins: PluginInfo[], core: Core): Promise<Check> {
  const enabled = plugins.filter(({ status }) => status !== "disabled" && status !== "offered");
  const unconfined = enabled.length > 0 && (await core.sandbox()).kind === "none";
  const problems = enabled.flatMap(({ id, error, trustedUnconfined }) => {
    if (error) return `${id}: ${error}`;
    if (!unconfined) return [];
    return trustedUnconfined
      ? `${id} runs without a sandbox, as you allowed. Disabling it takes that back.`
      : `${id} cannot start without a sandbox. Repair the sandbox, or trust the plugin in the Plugins view.`;
  });
  const installed = plugins.filter(({ status }) => status !== "offered");
  const summary = installed.map(({ id, status }) => `${id} (${status})`).join(", ") || "None is installed.";
  const fix = "The Plugins view has each one's log, and can restart, disable or remove it.";
  return {
    check: "plugins",
    ok: problems.length === 0,
    detail: problems.length > 0 ? [...problems, fix].join("\n") : summary,
  };
}
