import * as z from "zod";
import type { Permission } from "./permissions.ts";

/** One row of the method table. */
export interface Method<Params extends z.ZodRawShape = z.ZodRawShape, Result extends z.ZodType = z.ZodType> {
  /** The plugin must hold all of these. */
  needs: readonly Permission[];
  /** In the order of the arguments. */
  params: Params;
  result: Result;
  summary: string;
  /** In place of the default timeout. 0 is none. */
  timeoutMs?: number;
  /** The host is done with it at once, so it may come as a notification and is never held back. */
  instant?: true;
}

export function method<Params extends z.ZodRawShape, Result extends z.ZodType>(
  needs: readonly Permission[],
  params: Params,
  result: Result,
  summary: string,
  timeoutMs?: number,
): Method<Params, Result> {
  return { needs, params, result, summary, timeoutMs };
}

export const instant = <Row extends Method>(row: Row): Row => ({ ...row, instant: true });

export const nothing = z.void();
export const bytes = z
  .custom<Uint8Array>((value) => value instanceof Uint8Array, "Expected a Uint8Array")
  .describe("Uint8Array");
export const id = z.string().max(256);
export const path = z
  .string()
  .max(4096)
  .refine((text) => !text.includes("\0"), "A path cannot hold a NUL character");
export const stringMap = z.record(z.string(), z.string());
