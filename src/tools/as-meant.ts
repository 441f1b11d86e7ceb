// Models often send a value in the wrong type: "2" for 2, "false" for false, null for an argument that they leave out.
import { isObject, parseJson } from "../base/json.ts";

type Schema = Record<string, unknown>;

const MAX_DEPTH = 16;
const NUMBER = /^\s*-?\d{1,15}(\.\d+)?\s*$/;

/** None when the schema allows anything, or says what it allows in a way that is not followed here. */
function alternatives(schema: unknown): Schema[] {
  if (!isObject(schema)) return [];
  const choices = schema.anyOf ?? schema.oneOf;
  if (!Array.isArray(choices)) return [schema.type ?? []].flat().map((type) => ({ ...schema, type }));
  const each = choices.map(alternatives);
  return each.some(({ length }) => length === 0) ? [] : each.flat();
}

function fits(value: unknown, { type }: Schema): boolean {
  const own = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  return type === own || (type === "integer" && own === "number");
}

/** Only where nothing can be lost: 1.10 has become 1.1 by now, so it is not taken for text. */
function convert(value: unknown, { type }: Schema): unknown {
  if (value === null) return undefined;
  if (typeof value !== "string") {
    if (type === "array") return [value];
    return type === "string" && (Number.isSafeInteger(value) || typeof value === "boolean") ? `${value}` : undefined;
  }
  if (type === "number" || type === "integer") return NUMBER.test(value) ? Number(value) : undefined;
  if (type === "boolean") return /^\s*(true|false)\s*$/i.test(value) ? /t/i.test(value) : undefined;
  const parsed = parseJson(value);
  if (type === "array") return Array.isArray(parsed) ? parsed : [value];
  return type === "object" && isObject(parsed) ? parsed : undefined;
}

/** The value with the types that a JSON schema asks for, where its meaning is plain. The rest is left to validation. */
export function asMeant(given: unknown, schema: unknown, depth = 0): unknown {
  const allowed = depth < MAX_DEPTH ? alternatives(schema) : [];
  const value = allowed.some((each) => fits(given, each))
    ? given
    : (allowed.map((each) => convert(given, each)).find((converted) => converted !== undefined) ?? given);
  const [own, rival] = allowed.filter((each) => fits(value, each));
  if (!own || rival) return value;
  if (Array.isArray(value)) return value.map((item) => asMeant(item, own.items, depth + 1));
  if (!isObject(value)) return value;
  const properties = isObject(own.properties) ? own.properties : {};
  const required = [own.required].flat();
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, inner]) => {
      const part = Object.hasOwn(properties, key) ? properties[key] : own.additionalProperties;
      const types = alternatives(part);
      const blank = (inner === null || inner === "") && types.length > 0 && !types.some((each) => fits(inner, each));
      return blank && !required.includes(key) ? [] : [[key, asMeant(inner, part, depth + 1)]];
    }),
  );
}
