// Servers that turn a schema into a grammar, such as llama.cpp's, fail the whole request for one keyword that they
// cannot convert. This is the part of JSON Schema that they all take. The tool still checks its own arguments.

import { isObject } from "../base/json.ts";
import type { ToolSpec } from "../protocol/messages.ts";
import { byIdentity } from "./adapter.ts";

type Schema = Record<string, unknown>;

const TYPES = new Set<unknown>(["object", "array", "string", "number", "integer", "boolean", "null"]);
/** The model still reads these, in the description. */
const HINTS = ["pattern", "format", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "default"];
/** References are written out, and a few can stand for millions of nodes. */
const MAX_NODES = 2000;
const MAX_DEPTH = 12;

function plainSchema(root: Schema): Schema {
  let nodes = 0;
  const target = (ref: string): unknown =>
    ref
      .split("/")
      .slice(1)
      .reduce<unknown>((at, key) => (isObject(at) ? at[key] : undefined), root);

  function plain(given: unknown, depth: number, within: readonly string[]): Schema {
    if (!isObject(given) || depth > MAX_DEPTH || ++nodes > MAX_NODES) return {};
    const { $ref: ref, allOf, type, properties, required, items } = given;
    const child = (schema: unknown): Schema => plain(schema, depth + 1, within);
    const named =
      typeof ref === "string" && !within.includes(ref) ? plain(target(ref), depth + 1, [...within, ref]) : {};
    const types = [type].flat().filter((name) => TYPES.has(name));
    const choices = given.anyOf ?? given.oneOf;
    const values = "const" in given ? [given.const] : given.enum;
    const hints = HINTS.filter((key) => key in given).map((key) => `(${key}: ${JSON.stringify(given[key])})`);
    const description = [given.description, ...hints].filter(Boolean).join(" ");
    return {
      ...named,
      ...(Array.isArray(allOf) && allOf.length === 1 && child(allOf[0])),
      ...(types.length > 0 && { type: types.length === 1 ? types[0] : types }),
      ...(description && { description }),
      ...(Array.isArray(values) && values.length > 0 && { enum: values }),
      ...(Array.isArray(choices) && choices.length > 0 && { anyOf: choices.map(child) }),
      ...(types.includes("array") && { items: child(items) }),
      ...(isObject(properties) && {
        properties: Object.fromEntries(Object.entries(properties).map(([name, schema]) => [name, child(schema)])),
        required,
      }),
      ...(given.additionalProperties ? { additionalProperties: child(given.additionalProperties) } : {}),
    };
  }
  return plain(root, 0, ["#"]);
}

export const plainTool = byIdentity(
  (tool: ToolSpec): ToolSpec => ({ ...tool, parameters: plainSchema(tool.parameters) }),
);
