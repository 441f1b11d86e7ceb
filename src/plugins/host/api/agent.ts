// A plugin's own chats. It can reach no other, and can give them no more than the user's settings do.
import { createHash, randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { OutriggerError, refuse } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import type { Chat } from "../../../chat/chat.ts";
import type { TurnOptions } from "../../../chat/turn-queue.ts";
import { narrowest } from "../../../protocol/access.ts";
import { modelSetting } from "../../../protocol/settings.ts";
import { PLUGIN_LIMITS } from "../../protocol/limits.ts";
import type { ParamsOf, ResultOf } from "../../protocol/methods.ts";
import { folderHelpers } from "./agent-folders.ts";
import { PluginTurn } from "./agent-turn.ts";
import { type Call, type Handlers, overLimit, type PluginHost } from "./host.ts";
import { workspaceFolder } from "./places.ts";

type Input = ParamsOf<"agent.chat">["input"];

export function agentApi(host: PluginHost): Handlers<"agent"> {
  const { plugin, environment } = host;
  const turns = new Map<string, PluginTurn>();
  let running = 0;
  // A chat's id says whose it is, so that the plugin can go on with it after a restart.
  const prefix = `plugin-${createHash("sha256").update(plugin.id).digest("hex").slice(0, 20)}-`;

  async function modelOf({ provider, model }: Input): Promise<string | undefined> {
    const [current, ...rest] = modelSetting(environment.settings).split("/");
    if (!model && (!provider || provider === current)) return undefined;
    if (provider && model) return `${provider}/${model}`;
    const providers = await environment.models.providers();
    if (model) return providers.some(({ id }) => model.startsWith(`${id}/`)) ? model : `${current}/${model}`;
    return `${provider}/${providers.find(({ id }) => id === provider)?.models[0] ?? rest.join("/")}`;
  }

  async function optionsOf(input: Input, call: Call): Promise<TurnOptions> {
    // Inside a tool call, a chat gets no more than that call has: a side chat may be held to reading.
    const limit = call.tool ? (await call.permit({ kind: "none" })).access : call.access;
    const access = narrowest(input.permission ?? limit, limit);
    const { reasoning, system } = input;
    return { access, model: await modelOf(input), reasoning: reasoning ?? undefined, system: system ?? undefined };
  }

  async function chatOf({ sessionId, cwd, message }: Input, call: Call): Promise<Chat> {
    if (sessionId && !sessionId.startsWith(prefix)) refuse("a plugin can go on only with chats that it started.");
    if (sessionId) return environment.chats.open(sessionId);
    const folder = cwd ? await workspaceFolder(host, call, cwd) : undefined;
    const title = `${plugin.id}: ${oneLine(message, 60)}`;
    return environment.chats.create({ id: prefix + randomUUID(), cwd: folder, title });
  }

  /** A place is taken before the chat is made, so that a refused call leaves no empty chat in the history. */
  async function run(input: Input, call: Call, emit?: (event: object) => void): Promise<ResultOf<"agent.chat">> {
    if (running >= PLUGIN_LIMITS.chats) overLimit(PLUGIN_LIMITS.chats, "chats running");
    running++;
    try {
      return await runTurn(input, call, emit);
    } finally {
      running--;
    }
  }

  async function runTurn(input: Input, call: Call, emit?: (event: object) => void): Promise<ResultOf<"agent.chat">> {
    const options = await optionsOf(input, call);
    const chat = await chatOf(input, call);
    call.signal.throwIfAborted();
    if (chat.running) throw new OutriggerError("chat-running", "The chat is still working. Use interject, or stop it.");
    const files = (input.references ?? []).map((path) => resolve(chat.cwd, path));
    const references = { label: "References", text: `Read these files as needed:\n${files.join("\n")}` };
    const turn = new PluginTurn(host, chat, options, emit);
    turns.set(chat.id, turn);
    host.chats.add(chat.id);
    host.holds.add(turn);
    try {
      const prompt = { text: input.message, attachments: files.length > 0 ? [references] : undefined };
      const { error, turn: number, steps, reply, model, usage } = await chat.use(() => turn.run(prompt, call.signal));
      if (error) throw new OutriggerError(error.code, error.message);
      const { cost: _, ...tokens } = usage ?? { inputTokens: 0, outputTokens: 0 };
      return { sessionId: chat.id, turn: number, steps, reply, model, usage: usage ? tokens : null };
    } finally {
      turns.delete(chat.id);
      host.chats.delete(chat.id);
      host.holds.delete(turn);
    }
  }

  const waitingFor = (id: string): PluginTurn | undefined => [...turns.values()].find((turn) => turn.waitsFor(id));

  return {
    ...folderHelpers(host),
    "agent.chat": ({ input }, call) => run(input, call),
    "agent.stream": ({ input, streamId }, call) =>
      run(input, call, (event) => host.notify("agentEvent", streamId, event)),
    "agent.interject": ({ sessionId, message }) => turns.get(sessionId)?.interject(message) ?? false,
    async "agent.stop"({ sessionId }) {
      const turn = turns.get(sessionId);
      await turn?.chat.stop("A plugin");
      return turn !== undefined;
    },
    "agent.respondApproval": ({ approvalId, approved }, call) =>
      waitingFor(approvalId)?.approve(approvalId, approved, call) ?? false,
    "agent.respondAsk": ({ askId, answer }) => waitingFor(askId)?.chat.replies.answer(askId, answer) ?? false,
  };
}
