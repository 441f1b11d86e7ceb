import { OutriggerError } from "../../base/errors.ts";
import type { ChatLog } from "../../chat-log/log.ts";
import type { EventBody, EventOf } from "../../protocol/events.ts";
import type { Chat } from "../chat.ts";
import { describePresent, digest } from "./digest.ts";

const BOUNDARY = `This is a side chat, forked from the conversation above: the parent chat.
Everything before this note, and any note of the parent's progress after it, is reference only. Another agent is doing the parent's task. Do not continue it, finish it or repeat its tool calls.
Answer only what the user asks from here on. Read and search as you need. Change files only when asked to here; such a change may need approval or be refused.`;

export interface ForkPoint {
  /** How many of the parent's events are inherited: its completed turns. */
  length: number;
  /** The side chat's first events. */
  opening: EventBody[];
}

/** A message's tool results and the end of its turn belong to it. */
function endOfMessage(log: ChatLog, seq: number): number {
  if (!log.at(seq)) throw new OutriggerError("bad-request", `The chat has no event ${seq} to fork from.`);
  let end = seq;
  for (let next = log.at(end + 1); next; next = log.at(++end + 1)) {
    if (["user", "assistant", "turn-start", "rewind"].includes(next.type)) break;
  }
  return end;
}

/** Where a fork leaves its parent: now, or after the message `atSeq`. Reads no more than the turn in flight. */
export function forkPoint(parent: Chat, { atSeq, model }: { atSeq?: number; model?: string }): ForkPoint {
  const { log, state } = parent;
  const end = atSeq === undefined ? log.lastSeq : endOfMessage(log, atSeq);
  let length = end;
  let compaction: EventOf<"compaction"> | undefined;
  for (const event of log.backwards(end)) {
    if (event.type === "compaction") compaction ??= event;
    if (event.type === "turn-start") length = event.seq - 1;
    if (event.type === "turn-start" || event.type === "turn-end") break;
  }
  const opening: EventBody[] = [
    { type: "note", kind: "boundary", text: BOUNDARY },
    { type: "options", model: model ?? (parent.model || undefined), reasoning: parent.reasoning },
  ];
  if (state.system) opening.push({ type: "system", text: state.system.text, pluginText: state.system.pluginText });
  if (length === end) return { length, opening };
  // The parent's requests no longer hold what it has summarized, so neither do ours.
  if (compaction) {
    opening.push({
      type: "compaction",
      summary: compaction.summary,
      keepFromSeq: Math.min(compaction.keepFromSeq, length + 1),
    });
  }
  const present = atSeq === undefined ? describePresent(parent) : "";
  return {
    length,
    opening: [...opening, { type: "note", kind: "digest", text: digest(parent, length, end, present) }],
  };
}
