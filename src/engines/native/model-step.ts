import { abortable } from "../../base/async.ts";
import { codeOf, messageOf, OutriggerError } from "../../base/errors.ts";
import { callsOf, modelContext, remembered } from "../../chat-log/context.ts";
import type { Model, Reply, ReplySink } from "../../models/model.ts";
import type { Message, ReplyPart } from "../../protocol/messages.ts";
import { labelled } from "../../tools/call-labels.ts";
import type { ChatHost } from "../engine.ts";
import { compact, estimateTokens, isNearlyFull, type Prefix, roomFor } from "./compaction.ts";

/** Each recovery at least halves the context, so this covers a window 30 times smaller than its model claims. */
const MAX_OVERFLOW_RECOVERIES = 5;

function sinkFor({ live, log }: ChatHost, signal: AbortSignal): ReplySink {
  return {
    delta(kind, text) {
      if (!signal.aborted) live.update({ type: "delta", kind, text });
    },
    retry({ number, of, waitMs, reason }) {
      live.update({ type: "reset" });
      log.append({
        type: "notice",
        level: "info",
        text: `${reason} Trying again in ${Math.ceil(waitMs / 1000)} s (${number} of ${of}).`,
      });
    },
    warn(text) {
      const said = remembered(log).events.some((event) => event.type === "notice" && event.text === text);
      if (!said) log.append({ type: "notice", level: "warning", text });
    },
  };
}

/** Labels each call and makes its id unique: some servers number calls from zero in every reply. */
function forLog(parts: ReplyPart[], earlier: readonly Message[], seq: number): ReplyPart[] {
  const taken = new Set(earlier.flatMap((message) => (message.role === "tool" ? message.callId : [])));
  return parts.map((part, index) => {
    if (part.type !== "tool-call") return part;
    const id = part.id === "" || taken.has(part.id) ? `call_${seq}_${index}` : part.id;
    taken.add(id);
    return labelled({ ...part, id });
  });
}

async function completeWithinWindow(chat: ChatHost, model: Model, prefix: Prefix, signal: AbortSignal): Promise<Reply> {
  const read = () => modelContext(remembered(chat.log));
  const shorten = (room: number): Promise<boolean> => {
    chat.log.append({ type: "notice", level: "info", text: "The context is full. Summarizing the earlier part." });
    return compact(chat, { model, prefix, room, signal });
  };
  let context = read();
  if (
    context.messages.length > 1 &&
    isNearlyFull(chat, context, model, prefix) &&
    (await shorten(roomFor(model, prefix)))
  ) {
    context = read();
  }
  for (let recoveries = 0; ; recoveries++) {
    const { messages, cacheMarks } = context;
    try {
      const request = { ...prefix, messages, cacheMarks, reasoning: chat.reasoning };
      const reply = await abortable(model.complete(request, sinkFor(chat, signal), signal), signal);
      return { ...reply, parts: forLog(reply.parts, messages, chat.log.lastSeq + 1) };
    } catch (error) {
      if (codeOf(error) !== "overflow") throw error;
      const room = Math.min(roomFor(model, prefix), estimateTokens(messages) / 2);
      const hopeless = messages.length === 1 || recoveries === MAX_OVERFLOW_RECOVERIES;
      if (hopeless || !(await shorten(room))) {
        const fix = "Send less at once, or choose a model with a larger context.";
        throw new OutriggerError(
          "overflow",
          `The request does not fit the model's context. ${fix} ${messageOf(error)}`,
        );
      }
      context = read();
    }
  }
}

/** Asks the model once and logs its reply. Of a reply that was cut off, only the text is kept. */
export async function modelStep(
  chat: ChatHost,
  model: Model,
  prefix: Prefix,
  signal: AbortSignal,
): Promise<Reply & { droppedCalls: boolean }> {
  let reply: Reply;
  try {
    reply = await completeWithinWindow(chat, model, prefix, signal);
  } catch (error) {
    const { text } = chat.live;
    if (text)
      chat.log.append({ type: "assistant", model: model.id, parts: [{ type: "text", text }], incomplete: true });
    throw error;
  }
  const incomplete = reply.end !== "complete";
  const parts = incomplete ? reply.parts.filter((part) => part.type === "text") : reply.parts;
  chat.log.append({ type: "assistant", model: model.id, parts, usage: reply.usage, ...(incomplete && { incomplete }) });
  return { ...reply, parts, droppedCalls: incomplete && callsOf(reply).length > 0 };
}
