import * as z from "zod";
import { OutriggerError } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import type { Taken } from "../../chat/intake.ts";
import { validate } from "../../protocol/validate.ts";

export function textArgument(value: unknown, name: string): string | undefined {
  return validate(z.string().optional(), value, `Wrong argument “${name}”`);
}

/** A menu in a view's title passes an object of the editor's own where a program passes an id. */
export function idArgument(value: unknown): string | undefined {
  return isObject(value) && !("sessionId" in value) ? undefined : textArgument(value, "sessionId");
}

export function optionsArgument<Shape extends z.ZodRawShape>(
  value: unknown,
  shape: Shape,
): z.infer<ReturnType<z.ZodObject<Shape>["partial"]>> {
  return validate(z.object(shape).partial(), value ?? {}, "Wrong options") as never;
}

/** What a command that sent a prompt resolves with, once the turn has ended. */
export async function replyOf({ chat, turn }: Taken): Promise<{ sessionId: string; reply: string; stopped?: true }> {
  const result = await turn;
  if (result?.error && result.reason === "failed") throw new OutriggerError(result.error.code, result.error.message);
  return { sessionId: chat.id, reply: result?.reply ?? "", ...(result?.reason === "cancelled" && { stopped: true }) };
}
