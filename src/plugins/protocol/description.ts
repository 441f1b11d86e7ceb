// What a plugin says of itself: after `setup()`, and after `init()`.
import * as z from "zod";
import { HOOK_NAMES } from "./calls.ts";
import { HOST_CONSTANTS, PLUGIN_LIMITS } from "./limits.ts";

const RESERVED_COMMANDS = ["chat", "run", "session", "config", "plugin", "doctor", "version", "help"];

const pluginId = z.string().regex(HOST_CONSTANTS.PLUGIN_ID, "Use a letter or digit, then up to 63 of those or ._-");

export const identitySchema = z.object({
  id: pluginId,
  name: z.string().trim().min(1).max(200),
  version: z.string().max(100),
  status: z.enum(["ok", "failed"]),
  description: z.string().max(2000).optional(),
  deps: z.array(pluginId).max(100).default([]),
});

const commandName = z
  .string()
  .regex(/^[a-z][a-z0-9-]{1,31}$/, "Use 2 to 32 lowercase letters, digits or -, starting with a letter")
  .refine((name) => !RESERVED_COMMANDS.includes(name), `These names are reserved: ${RESERVED_COMMANDS.join(", ")}`);

const command = z.object({
  name: commandName,
  summary: z.string().max(1000),
  usage: z.string().max(4000).optional(),
  aliases: z.array(commandName).max(10).default([]),
});
export type CommandSpec = z.infer<typeof command>;

const valueType = z.enum(["string", "number", "integer", "boolean", "array", "object"]);
const toolParam = z.object({
  type: valueType.default("string"),
  description: z.string().max(4000).optional(),
  enum: z.array(z.union([z.string(), z.number()])).optional(),
  optional: z.boolean().optional(),
  items: z.object({ type: valueType }).optional(),
});

const tool = z.object({
  name: z
    .string()
    .regex(/^[a-z][a-z0-9_-]{1,63}$/, "Use 2 to 64 lowercase letters, digits, _ or -, starting with a letter")
    .refine((name) => !name.startsWith("mcp__"), "Names that start with mcp__ belong to MCP servers"),
  introduction: z.object({
    content: z.string().max(16_000),
    params: z
      .record(
        z.string().max(64),
        z.preprocess((param) => (typeof param === "string" ? { description: param } : param), toolParam),
      )
      .default({}),
  }),
});
export type PluginToolSpec = z.infer<typeof tool>;

function refuseDuplicates(names: string[], context: z.RefinementCtx): void {
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) context.addIssue({ code: "custom", message: `The name ${twice} is used twice` });
}

export const namesOf = ({ name, aliases }: CommandSpec): string[] => [name, ...aliases];

export const contributionsSchema = z.object({
  commands: z
    .array(command)
    .max(PLUGIN_LIMITS.commands)
    .superRefine((commands, context) => refuseDuplicates(commands.flatMap(namesOf), context)),
  agentTools: z
    .array(tool)
    .max(PLUGIN_LIMITS.tools)
    .superRefine((tools, context) =>
      refuseDuplicates(
        tools.map(({ name }) => name),
        context,
      ),
    ),
  hooks: z.array(z.enum(HOOK_NAMES)).max(HOOK_NAMES.length),
  /** It has work of its own, such as a server, so it starts with the window instead of on first use. */
  service: z.boolean(),
});

/** All that is known of a plugin after a start. Parsing one that was stored gives the same again. */
export const descriptionSchema = z.object({
  ...identitySchema.omit({ status: true }).shape,
  ...contributionsSchema.shape,
});
export type PluginDescription = z.infer<typeof descriptionSchema>;
