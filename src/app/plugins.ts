import type { Hooks } from "../protocol/hooks.ts";
import type { Core, Part } from "./core.ts";
import type { Models } from "./models.ts";
import type { Terminals } from "./terminals.ts";

export interface Plugins extends Part {
  hooks: Hooks;
}

export function createPlugins(_core: Core, _parts: { terminals: Terminals; models: Models }): Plugins {
  return { hooks: { fire: async () => [] } };
}
