import { messageOf } from "../../base/errors.ts";
import type { ToolSpec } from "../../protocol/messages.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { ChatHost, Turn } from "../engine.ts";
import type { Prefix } from "./compaction.ts";
import { systemPrompt } from "./system-prompt.ts";

/** The project's own instructions, or "". */
export type ReadInstructions = (workspace: Workspace) => Promise<string>;

/** With the system prompt of the chat's last request. */
export function prefixOf({ id, identity, state }: ChatHost, tools: readonly ToolSpec[]): Prefix {
  return { system: state.system?.text ?? "", tools, cacheKey: identity.cacheKey ?? id };
}

/** Settles the system prompt for one turn. */
export async function preparePrefix(chat: ChatHost, turn: Turn, readInstructions: ReadInstructions): Promise<Prefix> {
  const { log } = chat;
  // A copy goes by its origin's paths, and may not be made yet.
  const workspace = chat.workspace.origin ?? chat.workspace;
  const { tools } = turn;
  const known = chat.state.system;
  if (known && chat.isSideChat) {
    const unseen = turn.system.filter((text) => !known.text.includes(text));
    if (unseen.length > 0) log.append({ type: "note", kind: "instructions", text: unseen.join("\n\n") });
    return prefixOf(chat, tools);
  }
  const pluginText =
    known?.pluginText ?? (await turn.observer.chatStarts({ model: chat.model, access: chat.access, tools }));
  const leftOut = (error: unknown): string => {
    log.append({
      type: "notice",
      level: "warning",
      text: `The project's instructions were left out. ${messageOf(error)}`,
    });
    return "";
  };
  const [{ roots }, instructions] = await Promise.all([
    workspace.boundary(),
    readInstructions(workspace).catch(leftOut),
  ]);
  turn.signal.throwIfAborted();
  const facts = { cwd: workspace.cwd, roots, access: chat.access, createdAt: chat.identity.createdAt };
  const system = systemPrompt({ ...facts, instructions, additions: [...pluginText, ...turn.system] });
  if (system !== known?.text) log.append({ type: "system", text: system, pluginText });
  return prefixOf(chat, tools);
}
