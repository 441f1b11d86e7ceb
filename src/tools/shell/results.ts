// What the model is told about a process: one status line, the output, then notes in brackets.
import { oneLine, tail } from "../../base/text.ts";
import type { ToolResult } from "../../protocol/events.ts";
import type { End, Ender, ProcessInfo, Reading, ScreenView } from "../../protocol/terminal-host.ts";
import type { StopReport } from "../../shell/turn-commands.ts";
import { trafficNotes } from "../network/notes.ts";

/** How much of a command's last output comes with the notice of its end. */
const NOTICE_OUTPUT = 4_000;
const CUT = /^\[\d+ characters cut\]$/m;

type Outcome = Pick<ProcessInfo, "id" | "end">;

export const commandOf = ({ title }: ProcessInfo): string => oneLine(title, 120);

export function statusOf({ id, end }: Outcome): string {
  if (!end) return `running ${id}`;
  if (end.timedOut) return "timeout";
  // A process with no exit status, as when its host dies, was killed.
  return end.code === null || end.signal ? `signal ${end.signal ?? "SIGKILL"}` : `exit ${end.code}`;
}

const ENDED_BY: Record<Ender, string> = {
  user: "The user stopped it.",
  interrupt: "The user interrupted it with Ctrl+C.",
  turn: "It was stopped with its turn.",
  agent: "You stopped it.",
};

function endNote({ reason, by, timedOut, leftovers }: End): string | undefined {
  if (by) return ENDED_BY[by];
  if (timedOut)
    return "It ran out of time and was ended. timeoutSec allows more, up to outrigger.terminal.lifetimeHours.";
  if (reason === "crash") return "The terminal host died, and the command with it. The next command starts a new host.";
  if (reason === "orphan") return "It ended while the window was closed, so its real status is unknown.";
  if (reason !== "exit") return "It was stopped.";
  if (!leftovers) return undefined;
  return "It left child processes running, which were ended with it. To keep one, run it with background: true and no &.";
}

export function stateNote({ end, stopping, waiting, maybeSecret }: ProcessInfo): string | undefined {
  if (end) return endNote(end);
  if (stopping) return "It is being ended.";
  if (maybeSecret)
    return "It waits for input. If that is a password, leave it to the user, who can type it in the terminal.";
  if (waiting === "password")
    return "It waits for a password. The user is asked to type it in the terminal; wait for that.";
  return waiting && "It seems to wait for an answer.";
}

export function screenText({ cols, rows, cursor, text }: ScreenView): string {
  return `[screen ${cols}x${rows}, cursor at row ${cursor.row}, column ${cursor.col}]\n${text}`;
}

export function resultOf(info: Outcome, body: string, notes: (string | false | undefined)[] = []): ToolResult {
  const bracketed = notes.filter(Boolean).map((note) => `[${note}]`);
  const before = bracketed.length > 0 ? body.replace(/\n$/, "") : body;
  const text = [statusOf(info), before, ...bracketed].filter(Boolean).join("\n");
  return { ok: true, text, detail: { processId: info.id } };
}

export const cutNote = (id: string, text: string): string | false =>
  CUT.test(text) && `To see what was cut, use process with action log and id ${id}.`;

export function readingResult(reading: Reading, notes: (string | false | undefined)[]): ToolResult {
  const { info, text, screen, privatePorts } = reading;
  const body = screen ? [text.trimEnd(), screenText(screen)].filter(Boolean).join("\n") : text;
  return resultOf(info, body, [
    cutNote(info.id, text),
    stateNote(info),
    ...trafficNotes(info),
    privatePorts.length > 0 &&
      `It listens on port ${privatePorts.join(", ")} inside its sandbox, where neither the user's browser nor another command can connect. To be reached, it must be started with network: true.`,
    ...notes,
  ]);
}

export function stopNotice({ cause, commands, detached }: StopReport): string {
  if (detached) return `${cause} That also ended the processes which its finished commands had left running.`;
  return `${cause} That ended these commands:\n${commands.map((info) => `- ${info.id}: ${commandOf(info)}`).join("\n")}`;
}

/** The answer comes in a note of its own. */
export const heldNote = ({ held }: ProcessInfo): string | false =>
  Boolean(held) &&
  "The sandbox held a change to what git or the editor runs, which is in effect only once the user allows it.";

export function exitNotice(info: ProcessInfo, unread: string, ...limits: (string | undefined)[]): string {
  const output = tail(unread, NOTICE_OUTPUT);
  const heading = `The background command ${info.id} (${commandOf(info)}) has ended:`;
  const more = output.length < unread.length && "This is only the end of its output; process poll and log have more.";
  return `${heading}\n${resultOf(info, output, [more, stateNote(info), heldNote(info), ...trafficNotes(info), ...limits]).text}`;
}
