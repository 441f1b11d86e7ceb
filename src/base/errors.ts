import type { ErrorCode } from "./error-code.ts";

/** A failure with a stable `code` for programs, and a message that names the cause and the fix for people. */
export class OutriggerError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of one of our errors or of a system error. One from a plugin or a library passes through as it is. */
export function codeOf(error: unknown): ErrorCode | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? (code as ErrorCode) : undefined;
}

/** An error as plain data, for a log or a view. */
export function failureOf(error: unknown): { code: ErrorCode; message: string } {
  return { code: codeOf(error) ?? "internal", message: messageOf(error) };
}

/** Turns down a step that the access, a rule, a grant or the user does not allow. */
export function refuse(reason: string): never {
  throw new OutriggerError("refused", `Refused: ${reason}`);
}

/** A handler for a failure that the user can do nothing about. It goes to the extension host's log. */
export function logFailure(what: string): (error: unknown) => undefined {
  return (error) => void console.warn(`Outrigger: ${what}: ${messageOf(error)}`);
}

/** The result of a step whose failure is an answer in itself, or `undefined`. */
export function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined; // The caller expects this.
  }
}
