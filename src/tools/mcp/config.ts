import { homedir } from "node:os";
import { resolve } from "node:path";
import * as z from "zod";
import { OutriggerError } from "../../base/errors.ts";
import { setting } from "../../protocol/settings.ts";
import { validate } from "../../protocol/validate.ts";

/** Entries are checked one by one, so that a wrong one stops no other server. */
export const mcpServersSetting = setting("mcpServers", z.record(z.string(), z.unknown()).default({}));

const textual = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const strings = z.record(z.string(), textual).default({});
const timeoutSec = z.number().positive().max(86_400).default(600);

// Other keys pass, since entries are copied from other clients' files.
const program = z.object({
  command: z.string().min(1),
  args: z.array(textual).default([]),
  env: strings,
  cwd: z.string().optional(),
  timeoutSec,
});
const service = z.object({
  url: z.url({ protocol: /^https?$/ }),
  headers: strings,
  type: z
    .string()
    .refine(
      (type) => type !== "sse",
      "the older SSE transport is not supported; use the server's streamable HTTP address",
    )
    .optional(),
  timeoutSec,
});

export type ServerConfig = z.infer<typeof program> | z.infer<typeof service>;

export interface ConfigVariables {
  env: NodeJS.ProcessEnv;
  folder: string | undefined;
  trusted: boolean;
}

export const isDisabled = (entry: unknown): boolean => (entry as { disabled?: unknown } | null)?.disabled === true;

function expand(value: unknown, { env, folder }: ConfigVariables): unknown {
  const replace = (variable: string, name?: string): string => {
    const found = name ? env[name] : folder;
    if (found !== undefined) return found;
    throw new OutriggerError(
      "bad-setting",
      `${variable} has no value: ${name ? "the variable is not set" : "no folder is open"}.`,
    );
  };
  return JSON.parse(JSON.stringify(value ?? null), (_key, item) =>
    typeof item === "string" ? item.replace(/\$\{(?:workspaceFolder|env:(\w+))\}/g, replace) : item,
  );
}

/** Throws an error that names the setting, or the reason why the server may not start. */
export function configOf(name: string, entry: unknown, variables: ConfigVariables): ServerConfig {
  const what = `Correct "${name}" in outrigger.mcpServers`;
  const given = expand(entry, variables);
  if (typeof given === "object" && given && "url" in given) return validate(service, given, what, "bad-setting");
  const config = validate(program, given, what, "bad-setting");
  // Launchers such as npx run what they find in the working directory.
  if (!variables.trusted) throw new OutriggerError("untrusted", "It starts only in a trusted workspace.");
  const base = variables.folder ?? variables.env.HOME ?? homedir();
  return { ...config, cwd: resolve(base, config.cwd ?? ".") };
}
