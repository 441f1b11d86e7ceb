import { attempt } from "./errors.ts";

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `undefined` for text that is not JSON. */
export function parseJson(text: string): unknown {
  return attempt(() => JSON.parse(text));
}
