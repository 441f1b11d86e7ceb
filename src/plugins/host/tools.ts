// A plugin's tool, as the agent sees it.
import * as z from "zod";
import { abortable } from "../../base/async.ts";
import type { ToolResult } from "../../protocol/events.ts";
import { validate } from "../../protocol/validate.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import type { PluginToolSpec } from "../protocol/description.ts";
import { PLUGIN_TIMEOUTS_MS } from "../protocol/limits.ts";
import type { Supervised } from "./supervised.ts";

type Param = PluginToolSpec["introduction"]["params"][string];

const TYPES = {
  string: () => z.string(),
  number: () => z.number(),
  integer: () => z.int(),
  boolean: () => z.boolean(),
  array: () => z.array(z.unknown()),
  object: () => z.looseObject({}),
} satisfies Record<Param["type"], () => z.ZodType>;

function schemaOf({ type, description, enum: choices, items, optional }: Param): z.ZodType {
  const single = (kind: Param["type"]): z.ZodType => (choices?.length ? z.literal(choices) : TYPES[kind]());
  const item = (): z.ZodType => (items || choices?.length ? single(items?.type ?? "string") : z.unknown());
  const value = type === "array" ? z.array(item()) : single(type);
  const described = description ? value.describe(description) : value;
  // Models often write null for an argument that they leave out.
  return optional ? z.preprocess((given) => given ?? undefined, described.optional()).optional() : described;
}

const outcomeSchema = z.object({ success: z.boolean(), data: z.unknown().optional(), content: z.string().nullish() });

function resultOf(name: string, answer: unknown): ToolResult {
  const what = `The tool ${name} must return {success, data, content?}`;
  const { success, data, content } = validate(outcomeSchema, answer, what, "bad-plugin");
  const inner = (data as { content?: unknown } | null | undefined)?.content;
  return { ok: success, text: content ?? (typeof inner === "string" ? inner : JSON.stringify(data ?? null)) };
}

const made = new WeakMap<Supervised, WeakMap<PluginToolSpec, Tool>>();

export function agentTool(plugin: Supervised, spec: PluginToolSpec): Tool {
  const tools = made.get(plugin) ?? new WeakMap();
  const tool = tools.get(spec) ?? makeTool(plugin, spec);
  made.set(plugin, tools.set(spec, tool));
  return tool;
}

function makeTool(plugin: Supervised, { name, introduction }: PluginToolSpec): Tool {
  const params = Object.entries(introduction.params).map(([key, param]) => [key, schemaOf(param)]);
  return defineTool({
    name,
    description: introduction.content,
    schema: z.object(Object.fromEntries(params)),
    prepare: (args, tool) => ({
      need: { kind: "external", name, arguments: JSON.stringify(args), readOnly: false, confined: true },
      async run() {
        const { signal } = tool;
        const instance = await abortable(plugin.running(), signal);
        const options = { signal, invocation: { tool }, timeoutMs: PLUGIN_TIMEOUTS_MS.long, what: `The tool ${name}` };
        return resultOf(
          name,
          await instance.call("tool", [name, args, instance.knowsWorkspace ? tool.cwd : ""], options),
        );
      },
    }),
  });
}
