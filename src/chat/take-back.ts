import { FINDING_HEADING } from "../protocol/view-constants.ts";
import type { Chat } from "./chat.ts";

/** Hands the user the text of a prompt or finding that waits, or that lost its turn. Each is handed over once. */
export function takeBack(chat: Chat, queuedSeq: number): string | undefined {
  const queued = chat.log.at(queuedSeq);
  if (queued?.type !== "queued") return undefined;
  const fate = chat.log.range(queuedSeq).findLast((event) => "queuedSeq" in event && event.queuedSeq === queuedSeq);
  if (!fate) chat.turns.unqueue(queuedSeq);
  else if (fate.type === "unqueued" && fate.unsent !== undefined) chat.record({ type: "unqueued", queuedSeq });
  else return undefined;
  return queued.prompt?.text ?? queued.note?.text.replace(FINDING_HEADING, "");
}
