// Plugins and MCP servers bring names and schemas of every kind. One that a provider rejects would fail the whole chat.
import { createHash } from "node:crypto";
import { isObject } from "../base/json.ts";
import type { ToolSpec } from "../protocol/messages.ts";
import { byIdentity } from "./adapter.ts";

type Schema = Record<string, unknown>;

/** What all providers take. */
const VALID_NAME = /^[A-Za-z_][\w-]{0,63}$/;
const MAX_SCHEMA_DEPTH = 32;

/** The name under which a model knows a tool. */
export function wireName(name: string): string {
  if (VALID_NAME.test(name)) return name;
  const stem = name.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z_])/, "_");
  return `${stem.slice(0, 57)}_${createHash("sha1").update(name).digest("hex").slice(0, 6)}`;
}

function repair(schema: unknown, depth: number): unknown {
  if (depth > MAX_SCHEMA_DEPTH) return {};
  if (Array.isArray(schema)) return schema.map((item) => repair(item, depth + 1));
  if (!isObject(schema)) return schema;
  const { $schema: _, ...fixed } = schema;
  for (const key of ["properties", "$defs", "definitions"]) {
    const named = fixed[key];
    if (!isObject(named)) continue;
    fixed[key] = Object.fromEntries(Object.entries(named).map(([name, child]) => [name, repair(child, depth + 1)]));
  }
  for (const key of ["items", "prefixItems", "propertyNames", "anyOf", "oneOf", "allOf", "additionalProperties"]) {
    if (key in fixed) fixed[key] = repair(fixed[key], depth + 1);
  }
  // Valid, but grammar-based servers take only a pattern for the whole string.
  if (typeof fixed.pattern === "string" && !/^\^.*\$$/s.test(fixed.pattern)) {
    fixed.description = `${fixed.description ?? ""} (pattern: ${JSON.stringify(fixed.pattern)})`.trim();
    delete fixed.pattern;
  }
  if ([fixed.type].flat().includes("array")) fixed.items ??= {};
  const { required, properties } = fixed;
  if (Array.isArray(required)) {
    fixed.required = required.filter((name) => isObject(properties) && Object.hasOwn(properties, name));
  } else delete fixed.required;
  return fixed;
}

/** Providers want a plain object at the top, so the properties of alternatives are offered side by side. */
function asObject({ anyOf, oneOf, allOf, enum: _enum, not: _not, ...top }: Schema): Schema {
  const all = [...[anyOf, oneOf, allOf].flat(), top].filter(isObject).map(({ properties }) => properties);
  return { ...top, type: "object", properties: Object.assign({}, ...all.filter(isObject)) };
}

export const portableTool = byIdentity(
  ({ name, description, parameters }: ToolSpec): ToolSpec => ({
    name: wireName(name),
    description: description || name,
    parameters: repair(asObject(parameters), 0) as Schema,
  }),
);
