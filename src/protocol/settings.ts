import * as z from "zod";
import type { Event } from "../base/emitter.ts";
import { ACCESS_MODES } from "./access.ts";
import { REASONING_LEVELS } from "./messages.ts";
import { validate } from "./validate.ts";

/** The user's settings, by key without the `outrigger.` prefix. */
export interface Settings {
  get(key: string): unknown;
  update(key: string, value: unknown): Promise<void>;
  onDidChange: Event<void>;
}

export interface Secrets {
  get(key: string): Promise<string | undefined>;
  store(key: string, value: string): Promise<void>;
  delete(key: string): Promise<void>;
}

/** Makes the reader of one setting. A wrong value is an error that names the setting, never a silent default. */
export function setting<T>(key: string, schema: z.ZodType<T>): (settings: Settings) => T {
  return (settings) =>
    validate(schema, settings.get(key) ?? undefined, `Correct the setting outrigger.${key}`, "bad-setting");
}

const prefixes = z.array(z.string()).default([]);
const shellRules = z.strictObject({ allow: prefixes, ask: prefixes, deny: prefixes, unsandboxed: prefixes });
export type ShellRules = z.infer<typeof shellRules>;

export const modelSetting = setting("model", z.string().trim().default(""));
export const reasoningSetting = setting("reasoning", z.enum(REASONING_LEVELS).default("default"));
export const accessSetting = setting("access", z.enum(ACCESS_MODES).default("workspace-write"));
export const approvalsSetting = setting("approvals", z.enum(["ask", "never"]).default("ask"));
export const shellRulesSetting = setting("shell.rules", shellRules.prefault({}));
