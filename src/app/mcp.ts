import type { Core, Part } from "./core.ts";

export type Mcp = Part;

export function createMcp(_core: Core): Mcp {
  return {};
}
