import type * as z from "zod";
import type { ErrorCode } from "../base/error-code.ts";
import { OutriggerError } from "../base/errors.ts";

/** Checks data where it enters. The error starts with `what` and names each wrong field. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, what: string, code: ErrorCode = "bad-request"): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new OutriggerError(code, `${what}: ${problems.join("; ")}`);
}
