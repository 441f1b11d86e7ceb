// Puts a checkpoint around each call that can change files without saying which.
import { basename } from "node:path";
import { oneLine } from "../base/text.ts";
import { callsOf } from "../chat-log/context.ts";
import type { ChatLog } from "../chat-log/log.ts";
import { writtenWords } from "../policy/command-files.ts";
import { commandParts } from "../policy/command-parts.ts";
import type { Grant, Need } from "../protocol/access.ts";
import type { ChatEvent, ToolResult } from "../protocol/events.ts";
import type { ToolCall } from "../protocol/messages.ts";
import type { CallWatch, Checkpoints } from "../workspace/checkpoints/checkpoints.ts";
import { labelled } from "./call-labels.ts";

const MAX_TITLE_CHARS = 200;

/** Work that goes on after its call has returned. `awaited` is whether the turn means to wait for it. */
export interface Afterwork {
  ended: Promise<unknown>;
  awaited: boolean;
}

/** Filled while the call runs. */
export interface CallWork {
  watch?: CallWatch;
  afterwork: Afterwork[];
}

export interface WatchedRun {
  checkpoints: Checkpoints;
  /** The chat and call that the changes are put down to. */
  author: { chatId: string; callId: string };
  call: ToolCall;
  need: Need;
  grant: Grant;
  work: CallWork;
  log: ChatLog;
  signal: AbortSignal;
}

function changesUnseen(need: Need, grant: Grant): boolean {
  if (need.kind === "command") return grant.access !== "read-only" || need.unconfined !== undefined;
  if (need.kind === "input") return need.access !== "read-only";
  return need.kind === "external" && !need.readOnly;
}

function namesWrittenBy(need: Need): ((path: string) => boolean) | undefined {
  if (need.kind !== "command") return undefined;
  const names = new Set(writtenWords(commandParts(need.command)).map((word) => basename(word)));
  return (path) => names.has(basename(path));
}

/** Whether the turn no longer waits for a command that goes on: it ends, asks the user, or does more than follow it. */
function movesOn(event: ChatEvent, own: ToolCall): boolean {
  if (event.type === "assistant") return callsOf(event).some((call) => labelled(call).kind !== "process");
  if (event.type === "approval") return event.callId !== own.id;
  return event.type === "turn-end" || event.type === "question";
}

export async function runWatched(watched: WatchedRun, run: () => Promise<ToolResult>): Promise<ToolResult> {
  const { checkpoints, author, need, grant, work, log, signal } = watched;
  const { afterwork } = work;
  const { kind, title = "", subject = "" } = labelled(watched.call);
  if (!changesUnseen(need, grant)) {
    // What a running command did to the file would be lost under the edit.
    if (need.kind === "write") await checkpoints.look();
    // Whoever has just seen a command end expects to see its changes too.
    return kind === "process" ? run().finally(() => checkpoints.look()) : run();
  }
  const name = oneLine(kind === "execute" ? subject : `${title} ${subject}`, MAX_TITLE_CHARS);
  const watch = await checkpoints.watch({ ...author, title: name, writes: namesWrittenBy(need) }, signal);
  work.watch = watch;
  try {
    signal.throwIfAborted();
    return await run();
  } finally {
    if (afterwork.length === 0) await watch.end();
    else {
      const turn = log.onEvent((event) => {
        if (!movesOn(event, watched.call)) return;
        turn.dispose();
        void watch.toBackground();
      });
      const looked = afterwork.some(({ awaited }) => awaited) ? checkpoints.look() : watch.toBackground();
      void Promise.allSettled(afterwork.map(({ ended }) => ended)).then(() => {
        turn.dispose();
        return watch.end();
      });
      await looked;
    }
  }
}
