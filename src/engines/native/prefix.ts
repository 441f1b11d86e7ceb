import { messageOf } from "../../base/errors.ts";
import type { Tool } from "../../tools/tool.ts";
import type { TurnScope } from "../engine.ts";
import type { Prefix } from "./compaction.ts";
import { systemPrompt } from "./system-prompt.ts";

export interface TurnPrefix extends Prefix {
  tools: readonly Tool[];
}

/** The prefix of the chat's last request, for a request outside a turn. */
export async function currentPrefix(chat: TurnScope): Promise<TurnPrefix> {
  const tools = chat.role.tools ?? (await chat.environment.tools());
  return { system: chat.state.system?.text ?? "", tools, cacheKey: chat.identity.cacheKey ?? chat.identity.id };
}

async function readInstructions({ environment, identity, log }: TurnScope): Promise<string> {
  try {
    return environment.trusted() ? await environment.instructions(identity.cwd) : "";
  } catch (error) {
    log.append({
      type: "notice",
      level: "warning",
      text: `The project's instructions were left out. ${messageOf(error)}`,
    });
    return "";
  }
}

/** Settles the system prompt and the tools for one turn. `additions` come from plugins and last for this turn. */
export async function preparePrefix(
  chat: TurnScope,
  turn: { number: number; input: string; additions: string[]; signal: AbortSignal },
): Promise<TurnPrefix> {
  const { environment, identity, log, role } = chat;
  const prefix = await currentPrefix(chat);
  chat.lastTools = prefix.tools;
  const known = chat.state.system;
  if (known && role.keepsSystem) {
    const unseen = turn.additions.filter((text) => !known.text.includes(text));
    if (unseen.length > 0) log.append({ type: "note", kind: "instructions", text: unseen.join("\n\n") });
    return prefix;
  }
  const { cwd, createdAt } = identity;
  const pluginText =
    known?.pluginText ??
    (await environment.hooks.fire(
      "onSessionStart",
      {
        sessionId: identity.id,
        mode: "run",
        turn: turn.number,
        input: turn.input,
        cwd,
        time: Date.now(),
        timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
        model: chat.model,
        permission: chat.access,
        tools: prefix.tools.map(({ name, description }) => ({ name, description })),
        prompt: [],
      },
      turn.signal,
    ));
  const [{ roots }, instructions] = await Promise.all([environment.boundary(), readInstructions(chat)]);
  turn.signal.throwIfAborted();
  const additions = [...pluginText, ...turn.additions];
  const system = systemPrompt({ cwd, roots, access: chat.access, createdAt, instructions, additions });
  if (system !== known?.text) log.append({ type: "system", text: system, pluginText });
  return { ...prefix, system };
}
