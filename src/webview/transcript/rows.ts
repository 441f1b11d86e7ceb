import type { ChatEvent, EventOf } from "../../protocol/events.ts";
import type { ToolCall } from "../../protocol/messages.ts";

type Shown = "user" | "note" | "notice" | "compaction" | "submitted" | "turn-end" | "unqueued";

export type Row = { key: string; inherited?: boolean } & (
  | { kind: "event"; event: EventOf<Shown> }
  /** Without an event it is the reply being streamed. */
  | { kind: "reply"; event?: EventOf<"assistant"> }
  | { kind: "call"; call: ToolCall; result?: EventOf<"tool-result">; changes?: EventOf<"call-changes">[] }
);

export const isBoundary = (event?: ChatEvent): boolean => event?.type === "note" && event.kind === "boundary";

function isShown(event: ChatEvent): event is EventOf<Shown> {
  switch (event.type) {
    case "user":
    case "notice":
    case "compaction":
    case "submitted":
      return true;
    case "note":
      return event.label !== undefined || ["boundary", "side-chat", "process", "task"].includes(event.kind);
    case "turn-end":
      return event.reason !== "completed";
    case "unqueued":
      return event.unsent !== undefined;
    default:
      return false;
  }
}

/** "Not sent" stands until the user has taken the text back or sent it again. */
function dropUnsent(rows: Row[], which: (event: EventOf<"unqueued">) => boolean): void {
  const index = rows.findIndex((row) => row.kind === "event" && row.event.type === "unqueued" && which(row.event));
  if (index >= 0) rows.splice(index, 1);
}

/** What the transcript shows of some events: each call is joined with its result, and bookkeeping is left out. */
export function rowsOf(events: readonly ChatEvent[], replyKey: (event?: ChatEvent) => string): Row[] {
  const rows: Row[] = [];
  const calls = new Map<string, Row & { kind: "call" }>();
  for (const event of events) {
    if (event.type === "assistant") {
      if (event.parts.some((part) => part.type !== "tool-call" && part.text.trim()))
        rows.push({ kind: "reply", key: replyKey(event), event });
      for (const call of event.parts.filter((part) => part.type === "tool-call")) {
        const row = { kind: "call" as const, key: `${event.seq}-${call.id}`, call };
        calls.set(call.id, row);
        rows.push(row);
      }
    } else if (event.type === "tool-result") {
      const row = calls.get(event.callId);
      if (row) row.result = event;
    } else if (event.type === "call-changes") {
      const row = calls.get(event.callId);
      if (row) row.changes = [...(row.changes ?? []), event];
    } else if (event.type === "unqueued" && event.unsent === undefined) {
      dropUnsent(rows, ({ queuedSeq }) => queuedSeq === event.queuedSeq);
    } else if (isShown(event)) {
      if (event.type === "user") dropUnsent(rows, ({ unsent }) => unsent === event.text);
      if (isBoundary(event)) for (const row of rows) row.inherited = true;
      rows.push({ kind: "event", key: `${event.seq}`, event });
    }
  }
  return [...rows, { kind: "reply", key: replyKey() }];
}

export function partsText({ parts }: EventOf<"assistant">, type: "text" | "reasoning"): string {
  return parts.map((part) => (part.type === type ? part.text : "")).join("");
}
