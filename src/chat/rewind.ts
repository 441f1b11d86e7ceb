import { relative } from "node:path";
import { OutriggerError } from "../base/errors.ts";
import { callsOf } from "../chat-log/context.ts";
import type { ChatEvent } from "../protocol/events.ts";
import type { CallKind } from "../protocol/messages.ts";
import { labelled } from "../tools/call-labels.ts";
import type { Files } from "../tools/files/files.ts";
import type { Chat } from "./chat.ts";

/** Calls whose effect is not all in the log or the snapshots, and so stays done. */
const LASTING = new Set<CallKind | undefined>(["execute", "process", "delegate", "mcp", "other"]);

export interface RewindPlan {
  prompt: string;
  events: readonly ChatEvent[];
  files: string[];
  /** A sentence on what cannot be undone, or "". */
  lasting: string;
}

/** What going back to before the prompt `seq` would take back. */
export function planRewind(chat: Chat, seq: number): RewindPlan {
  const events = chat.events().filter((event) => event.seq >= seq);
  const [first] = events;
  if (first?.seq !== seq || first.type !== "user") {
    throw new OutriggerError("bad-request", "A chat can be rewound only to one of its own prompts.");
  }
  const counts = new Map<string, number>();
  for (const event of events) {
    for (const { kind, name } of event.type === "assistant" ? callsOf(event).map(labelled) : [])
      if (LASTING.has(kind)) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const calls = [...counts].map(([name, count]) => `${name} (${count})`).join(", ");
  const files = [...new Set(events.flatMap((event) => (event.type === "file-change" ? event.path : [])))];
  return { prompt: first.text, events, files, lasting: calls && `What these calls did cannot be undone: ${calls}.` };
}

/** Restores the chat and its files to the moment before a prompt. */
export async function rewind(
  files: Files,
  chat: Chat,
  seq: number,
): Promise<{ prompt: string; restored: string[]; conflicts: string[] }> {
  await chat.stop();
  return chat.turns.exclusively(async () => {
    const { prompt, events, lasting } = planRewind(chat, seq);
    const { restored, conflicts } = await files.undo(events);
    chat.record({ type: "rewind", toSeq: seq });
    chat.record({ type: "turn-end", reason: "completed" });
    const clash =
      conflicts.length > 0 &&
      `These files were edited again in the same places, so they are left as they are: ${conflicts.map((path) => relative(chat.cwd, path)).join(", ")}.`;
    const done = `Rewound, and restored ${restored.length} ${restored.length === 1 ? "file" : "files"}.`;
    const caveats = [clash, lasting].filter(Boolean).join(" ");
    chat.record({ type: "notice", level: clash ? "warning" : "info", text: `${done} ${caveats}`.trim() });
    if (caveats)
      chat.tell({ kind: "instructions", text: `The user took back some turns that you no longer see. ${caveats}` });
    // The side chat that a finding came from may be gone, so the finding waits again, where it can be removed.
    for (const event of events) {
      if (event.type === "note" && event.kind === "side-chat") chat.tell({ kind: event.kind, text: event.text });
    }
    return { prompt, restored, conflicts };
  });
}
