// Runs a hook in each plugin that registered it. No plugin can fail a turn from here.
import * as z from "zod";
import { abortable } from "../../base/async.ts";
import { codeOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { AgentHookName, Hooks } from "../../protocol/hooks.ts";
import { validate } from "../../protocol/validate.ts";
import type { CallWatch } from "../../workspace/checkpoints/checkpoints.ts";
import { PLUGIN_LIMITS } from "../protocol/limits.ts";
import type { PluginEnvironment } from "./environment.ts";
import { firstLine, type Supervised } from "./supervised.ts";

const outcomeSchema = z.object({
  prompt: z
    .array(z.string())
    .refine(
      (parts) => parts.reduce((sum, part) => sum + part.length + 1, 0) <= PLUGIN_LIMITS.promptChars,
      `Over ${PLUGIN_LIMITS.promptChars} characters`,
    )
    .optional(),
  error: z.string().optional(),
});

function listens({ description, hooksOff, status, instance }: Supervised, name: AgentHookName): boolean {
  // A turn waits neither for a restart nor for the plugin whose `init` is running that turn.
  const away = status === "restarting" || (status === "starting" && Boolean(instance?.chats.size));
  return !away && hooksOff === undefined && description?.hooks.includes(name) === true;
}

export function hookRunner({ chats, notify }: PluginEnvironment, plugins: () => Promise<Supervised[]>): Hooks {
  /** The hooks whose failure the user has been told of. The plugin's log has every failure. */
  const told = new WeakMap<Supervised, Set<string>>();

  function report(plugin: Supervised, name: string, sessionId: string, text: string): void {
    const names = told.get(plugin) ?? new Set();
    if (names.has(name)) return;
    told.set(plugin, names.add(name));
    notify("warning", text);
    try {
      chats.find(sessionId)?.record({ type: "notice", level: "warning", text });
    } catch {
      // A chat that cannot be written says so itself.
    }
  }

  async function fireIn(
    plugin: Supervised,
    name: AgentHookName,
    event: { sessionId: string; prompt?: string[] },
    signal?: AbortSignal,
  ) {
    const what = `The hook ${name}`;
    const failed = (error: unknown): void =>
      report(
        plugin,
        name,
        event.sessionId,
        `${what} of the plugin ${plugin.id} failed: ${oneLine(firstLine(error), 300)}`,
      );
    // Few hooks change files, so a checkpoint is taken only when one is about to.
    let watch: Promise<CallWatch> | undefined;
    const beforeChange = async (): Promise<unknown> => {
      const chat = chats.find(event.sessionId);
      const author = chat?.role.actsFor ?? { chatId: event.sessionId, callId: name };
      watch ??= chat?.workspace.checkpoints.watch({ ...author, title: `${what} of the plugin ${plugin.id}` });
      return watch;
    };
    try {
      const instance = await abortable(plugin.running(), signal);
      const answer = await instance.call("hook", [name, event], { signal, what, beforeChange });
      const { prompt, error } = validate(outcomeSchema, answer, "It left a wrong prompt");
      if (error !== undefined) failed(error);
      return prompt;
    } catch (error) {
      if (signal?.aborted || codeOf(error) === "stopped") return undefined;
      plugin.log("error", `${what} failed: ${firstLine(error)}`);
      if (codeOf(error) !== "timeout" && codeOf(error) !== "hung") failed(error);
      else if (plugin.hooksOff === undefined) {
        const text = `${firstLine(error)} Its hooks are off until you restart it.`;
        plugin.switchHooksOff(text);
        told.delete(plugin);
        report(plugin, name, event.sessionId, text);
      }
      return undefined;
    } finally {
      await (await watch)?.end();
    }
  }

  return {
    async fire(name, event, signal) {
      let prompt = "prompt" in event ? event.prompt : undefined;
      // Only Stop rejects: a plugin that cannot be loaded or started is reported by itself.
      for (const plugin of await abortable(plugins(), signal).catch(() => [])) {
        if (signal?.aborted) break;
        if (!listens(plugin, name)) continue;
        const edited = await fireIn(plugin, name, prompt ? { ...event, prompt } : event, signal);
        if (prompt && edited) prompt = edited;
      }
      return prompt ?? [];
    },
  };
}
