import { head } from "../../base/text.ts";
import type { ProcessInfo } from "../../protocol/terminal-host.ts";
import type { CommandRecord } from "../../shell/command-history.ts";
import { commandOf, statusOf } from "./results.ts";

const FILES_SHOWN = 10;
const PAGE = { lines: 400, characters: 24_000 };
/** A longer line counts as several, so that all of it can be paged to. */
const LONG_LINE = /.{1,2000}/gsu;

function duration(ms: number): string {
  if (ms < 60_000) return `${(ms / 1_000).toFixed(1)} s`;
  return ms < 3_600_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

function some(verb: string, paths: readonly string[]): string[] {
  const more = paths.length > FILES_SHOWN ? ` and ${paths.length - FILES_SHOWN} more` : "";
  return paths.length > 0 ? [`${verb} ${head(paths.slice(0, FILES_SHOWN).join(", "), 500)}${more}`] : [];
}

export function describeCommand(info: ProcessInfo, { created, moved, deleted }: CommandRecord["files"]): string {
  const { id, cwd, startedAt, end, pty, waiting } = info;
  const facts = [
    end ? statusOf(info) : "running",
    ...(pty ? ["pty"] : []),
    ...(waiting ? [`waits for ${waiting}`] : []),
    `started ${new Date(startedAt).toISOString().slice(0, 19)}Z`,
    duration((end?.at ?? Date.now()) - startedAt),
    `in ${cwd}`,
    ...some("created", created),
    ...some(
      "moved",
      moved.map(({ from, to }) => `${from} to ${to}`),
    ),
    ...some("deleted", deleted),
  ];
  return `${id}: ${commandOf(info)}\n  ${facts.join("; ")}`;
}

/** Holds nothing that changes while they run, so that the model is told again only when the set does. */
export function describeRunning(running: readonly ProcessInfo[]): string {
  const lines = running.map((info) => `- ${info.id}: ${commandOf(info)}`);
  return lines.length > 0 ? `These commands of yours are still running:\n${lines.join("\n")}` : "";
}

/** `offset` lines are skipped; a negative one counts from the end. */
export function pageOf(log: string, offset = 0, limit = PAGE.lines): { text: string; note: string } {
  const whole = log ? log.replace(/\n$/, "").split("\n") : [];
  const lines = whole.flatMap((line) => (line.length > 2_000 ? (line.match(LONG_LINE) ?? []) : [line]));
  const start = offset < 0 ? Math.max(0, lines.length + offset) : offset;
  let room = PAGE.characters;
  const shown = lines.slice(start, start + limit).filter((line) => {
    room -= line.length + 1;
    return room >= 0;
  });
  const end = start + shown.length;
  if (shown.length === 0) return { text: "", note: `The log has ${lines.length} lines.` };
  const next = end < lines.length ? ` The next page has offset ${end}.` : "";
  return { text: `${shown.join("\n")}\n`, note: `Lines ${start + 1}-${end} of ${lines.length}.${next}` };
}
