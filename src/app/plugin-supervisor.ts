import type { PluginCatalog, PluginSupervisor } from "../plugins/contract.ts";
import type { Core } from "./core.ts";
import type { Models } from "./models.ts";
import type { Terminals } from "./terminals.ts";

export function createSupervisor(
  _core: Core,
  _parts: { terminals: Terminals; models: Models },
  _catalog: PluginCatalog,
): PluginSupervisor {
  throw new Error("Plugins cannot run yet.");
}
