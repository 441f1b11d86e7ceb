import { abortable } from "../../base/async.ts";
import { codeOf } from "../../base/errors.ts";
import { clipMiddle } from "../../base/text.ts";
import { type ModelContext, modelContext, remembered, textOf } from "../../chat-log/context.ts";
import { type Model, type ModelRequest, type Reply, UNWATCHED } from "../../models/model.ts";
import type { Message, ToolSpec, Usage } from "../../protocol/messages.ts";
import type { ChatHost } from "../engine.ts";

/** A cautious average over code and prose. The provider's own count replaces it after each reply. */
const CHARS_PER_TOKEN = 3.5;
const IMAGE_TOKENS = 1_500;
/** The rest of the window is left for the next reply and its results. */
const COMPACT_AT = 0.8;
/** Of the room, what stays word for word, and the most that the summary and the last request may each take. */
const KEPT_SHARE = 0.25;
const SUMMARY_SHARE = 0.15;
const REQUEST_SHARE = 0.1;
const SUMMARY_ATTEMPTS = 4;

const ASK_FOR_SUMMARY = `The conversation is about to be replaced by your summary of it, and you will go on from that summary alone. Call no tool. Write down:
1. What the user asked for, with every constraint and preference that they stated.
2. What has been done, naming each file changed and why.
3. What was learned: causes, commands that work, approaches that failed.
4. What is left, and the very next step.
Keep paths, names and error messages exact.`;

/** What every request of a turn begins with. */
export type Prefix = Pick<ModelRequest, "system" | "tools" | "cacheKey">;

function plainText(message: Message): string {
  if (message.role !== "assistant") return message.text;
  return message.parts
    .map((part) => (part.type === "tool-call" ? `${part.name} ${part.arguments}` : part.text))
    .join("\n");
}

function tokensOf(message: Message): number {
  const images = message.role === "assistant" ? 0 : (message.images?.length ?? 0);
  return plainText(message).length / CHARS_PER_TOKEN + images * IMAGE_TOKENS;
}

export function estimateTokens(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => sum + tokensOf(message), 0);
}

function prefixTokens(system: string, tools: readonly ToolSpec[]): number {
  const specs = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  return (system.length + JSON.stringify(specs).length) / CHARS_PER_TOKEN;
}

/** The tokens that messages may take before compaction is due. */
export function roomFor(model: Model, { system, tools }: Prefix): number {
  return Math.max(model.contextWindow * KEPT_SHARE, model.contextWindow * COMPACT_AT - prefixTokens(system, tools));
}

/** The provider's last count of this context. Read from the log, since a side chat inherits it. */
function lastCount({ log }: ChatHost): { tokens: number; seq: number } | undefined {
  for (const event of log.backwards()) {
    if (event.type === "compaction") break;
    if (event.type === "assistant" && event.usage)
      return { tokens: event.usage.inputTokens + event.usage.outputTokens, seq: event.seq };
  }
  return undefined;
}

export function isNearlyFull(chat: ChatHost, context: ModelContext, model: Model, prefix: Prefix): boolean {
  const measured = lastCount(chat);
  const counted = measured ? context.seqs.indexOf(measured.seq) : -1;
  if (!measured || counted < 0) return estimateTokens(context.messages) > roomFor(model, prefix);
  const tokens = measured.tokens + estimateTokens(context.messages.slice(counted + 1));
  // When the fixed part alone nearly fills the window, a summary gains nothing.
  return (
    tokens > model.contextWindow * COMPACT_AT &&
    estimateTokens(context.messages) > roomFor(model, prefix) * 2 * KEPT_SHARE
  );
}

/** The index of the first message to keep: never a result without its call, and never all of them. */
function firstKept({ messages }: ModelContext, budget: number): number {
  let first = messages.length;
  let tokens = 0;
  for (let index = messages.length - 1; index > 0; index--) {
    const message = messages[index] as Message;
    tokens += tokensOf(message);
    if (tokens > budget) break;
    if (message.role !== "tool") first = index;
  }
  return first;
}

/** The messages as one text of at most `max` characters, in which long ones give way first. */
function transcript(messages: readonly Message[], max: number): string {
  const each = Math.max(200, Math.floor(max / messages.length));
  const lines = messages.map(
    (message) => `[${message.role}] ${clipMiddle(plainText(message), message.role === "user" ? each * 4 : each)}`,
  );
  return clipMiddle(lines.join("\n"), max);
}

interface Summarizing {
  model: Model;
  prefix: Prefix;
  /** The tokens that messages are known to fit in. */
  room: number;
  signal: AbortSignal;
  focus?: string;
}

async function summarize(chat: ChatHost, old: Message[], job: Summarizing): Promise<{ text: string; usage?: Usage }> {
  const { model, prefix, signal } = job;
  const ask = job.focus ? `${ASK_FOR_SUMMARY}\nThe user wants it to dwell on: ${job.focus}` : ASK_FOR_SUMMARY;
  const send = (request: Prefix, messages: Message[], cacheMarks: number[]): Promise<Reply> =>
    model.complete({ ...request, messages, cacheMarks, reasoning: chat.reasoning }, UNWATCHED, signal);
  let chars = Math.floor(job.room * CHARS_PER_TOKEN);
  for (let attempt = 0; attempt < SUMMARY_ATTEMPTS; attempt++) {
    try {
      // The chat as it stands is the cheapest to send, since it is cached. A clipped copy is the fallback.
      const whole = attempt === 0 && estimateTokens(old) <= job.room / COMPACT_AT;
      const reply = whole
        ? await send(prefix, [...old, { role: "user", text: ask }], [old.length - 1])
        : await send(
            { ...prefix, system: "You summarize a coding agent's conversation.", tools: [] },
            [{ role: "user", text: `${transcript(old, chars)}\n\n${ask}` }],
            [],
          );
      if (textOf(reply).trim()) return { text: textOf(reply), usage: reply.usage };
    } catch (error) {
      if (codeOf(error) !== "overflow") throw error;
      chars = Math.floor(chars / 2);
    }
  }
  return { text: `No summary could be made. These are excerpts:\n${transcript(old, chars)}` };
}

/** What a summary must not lose, taken from the log rather than left to the model. */
async function carriedOver(chat: ChatHost, keepFromSeq: number, room: number): Promise<string[]> {
  const { goal, tasks, boundarySeq } = chat.state;
  const parts: string[] = [];
  const boundary = chat.log.at(boundarySeq);
  if (chat.isSideChat && boundary?.type === "note" && boundarySeq < keepFromSeq) parts.push(boundary.text);
  for (const event of chat.log.backwards()) {
    if (event.type !== "user") continue;
    const request = clipMiddle(event.text, Math.max(500, Math.floor(room * REQUEST_SHARE * CHARS_PER_TOKEN)));
    if (event.seq < keepFromSeq && event.seq > boundarySeq) parts.push(`The user's latest request:\n${request}`);
    break;
  }
  if (goal) parts.push(`Goal: ${goal}`);
  if (tasks.length > 0) parts.push(`Tasks:\n${tasks.map(({ status, text }) => `- [${status}] ${text}`).join("\n")}`);
  parts.push(await chat.describeRunning());
  return parts.filter(Boolean);
}

/** Replaces the older messages by a summary. Returns false when there is nothing that could give way. */
export async function compact(chat: ChatHost, job: Summarizing): Promise<boolean> {
  const context = modelContext(remembered(chat.log));
  const { messages, seqs } = context;
  // A prompt that has not been answered is never summarized: the model would answer something else.
  const unanswered = chat.state.openTurnSeq !== undefined && messages.at(-1)?.role === "user" ? 1 : 0;
  const budget = Math.min(job.room, estimateTokens(messages)) * KEPT_SHARE;
  const first = Math.min(firstKept(context, budget), messages.length - unanswered);
  if (first === 0) return false;
  const keepFromSeq = seqs[first] ?? chat.log.lastSeq + 1;
  const { text, usage } = await abortable(summarize(chat, messages.slice(0, first), job), job.signal);
  const clipped = clipMiddle(text, Math.max(1_000, Math.floor(job.room * SUMMARY_SHARE * CHARS_PER_TOKEN)));
  const summary = [
    "This stands for the earlier part of the conversation.",
    clipped,
    ...(await abortable(carriedOver(chat, keepFromSeq, job.room), job.signal)),
  ];
  chat.log.append({ type: "compaction", summary: summary.join("\n\n"), keepFromSeq, usage });
  return true;
}
