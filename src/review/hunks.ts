// Differences between two texts, by whole lines with their endings.
import { diffArrays } from "diff";
import { head } from "../base/text.ts";
import { sharedLength } from "./line-diff.ts";

interface Hunk {
  /** Where it starts in the old text, in characters. */
  offset: number;
  /** Its first line in the old and in the new text, from 0. */
  oldLine: number;
  newLine: number;
  removed: string[];
  added: string[];
}

/** The search is quadratic in the lines that differ. Past this many, all between the first and the last is one hunk. */
const MAX_DIFFERING_LINES = 2000;
const CONTEXT_LINES = 3;
/** Diffs are stored in the chat's log and drawn in its view. */
const MAX_DIFF_LENGTH = 100_000;

export const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const endOf = (hunk: Hunk): number => hunk.removed.reduce((end, line) => end + line.length, hunk.offset);

export function countNewlines(text: string, from = 0, to = text.length): number {
  let count = 0;
  for (let at = text.indexOf("\n", from); at !== -1 && at < to; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** The start of the line that holds `offset`. */
export const lineStart = (text: string, offset: number): number =>
  offset > 0 ? text.lastIndexOf("\n", offset - 1) + 1 : 0;

/** The lengths of the whole lines that both texts start and end with. Most of a large file is never split. */
function sharedEnds(a: string, b: string): [number, number] {
  const shortest = Math.min(a.length, b.length);
  const same = (inA: number, inB: number, count: number) => a.slice(inA, inA + count) === b.slice(inB, inB + count);
  const start = lineStart(
    a,
    sharedLength(shortest, (done, count) => same(done, done, count)),
  );
  const end = sharedLength(shortest - start, (done, count) =>
    same(a.length - done - count, b.length - done - count, count),
  );
  const whole = [a, b].every((text) => text.length - end === start || text[text.length - end - 1] === "\n");
  const newline = a.indexOf("\n", a.length - end);
  return [start, whole ? end : newline === -1 ? 0 : a.length - newline - 1];
}

export function hunksOf(before: string, after: string): Hunk[] {
  if (before === after) return [];
  const [start, end] = sharedEnds(before, after);
  const removed = splitLines(before.slice(start, before.length - end));
  const added = splitLines(after.slice(start, after.length - end));
  const line = countNewlines(before, 0, start);
  const at = { offset: start, oldLine: line, newLine: line };
  const changes =
    removed.length > 0 && added.length > 0 && diffArrays(removed, added, { maxEditLength: MAX_DIFFERING_LINES });
  if (!changes) return [{ ...at, removed, added }];

  const hunks: Hunk[] = [];
  let open: Hunk | undefined;
  for (const change of changes) {
    if (change.added || change.removed) {
      if (!open) {
        open = { ...at, removed: [], added: [] };
        hunks.push(open);
      }
      const side = change.added ? "added" : "removed";
      open[side] = open[side].concat(change.value);
    } else open = undefined;
    if (!change.removed) at.newLine += change.value.length;
    if (change.added) continue;
    at.oldLine += change.value.length;
    for (const text of change.value) at.offset += text.length;
  }
  return hunks;
}

function linesBefore(text: string, offset: number): string[] {
  let start = offset;
  for (let count = 0; count < CONTEXT_LINES && start > 0; count++) start = lineStart(text, start - 1);
  return splitLines(text.slice(start, offset));
}

function linesAfter(text: string, offset: number): string[] {
  let end = offset;
  for (let count = 0; count < CONTEXT_LINES; count++) end = text.indexOf("\n", end) + 1 || text.length;
  return splitLines(text.slice(offset, end));
}

const signed = (sign: string, lines: string[]): string[] =>
  lines.map(
    (line) => sign + (line.endsWith("\n") ? line.replace(/\r?\n$/, "") : `${line}\n\\ No newline at end of file`),
  );

/** A unified diff for people to read. Carriage returns are left out, and a long one is cut. */
export function unifiedDiff(name: string, before: string, after: string): string {
  const groups: [Hunk, ...Hunk[]][] = [];
  let reach = Number.NEGATIVE_INFINITY;
  for (const hunk of hunksOf(before, after)) {
    if (hunk.oldLine <= reach) groups.at(-1)?.push(hunk);
    else groups.push([hunk]);
    reach = hunk.oldLine + hunk.removed.length + 2 * CONTEXT_LINES;
  }
  const blocks = groups.map((group) => {
    const [first] = group;
    const lead = linesBefore(before, first.offset);
    const body = group.flatMap((hunk, index) => {
      const next = group[index + 1];
      const context = next ? splitLines(before.slice(endOf(hunk), next.offset)) : linesAfter(before, endOf(hunk));
      return signed("-", hunk.removed).concat(signed("+", hunk.added), signed(" ", context));
    });
    const range = (line: number, without: string): string => {
      const length = lead.length + body.filter((text) => !text.startsWith(without)).length;
      return `${line - lead.length + Math.sign(length)},${length}`;
    };
    const header = `@@ -${range(first.oldLine, "+")} +${range(first.newLine, "-")} @@`;
    return [header, ...signed(" ", lead)].concat(body).join("\n");
  });
  const diff = `--- ${name}\n+++ ${name}\n${blocks.join("\n")}\n`;
  if (diff.length <= MAX_DIFF_LENGTH) return diff;
  return `${head(diff, MAX_DIFF_LENGTH)}\n\\ The diff is cut here; ${countNewlines(diff, MAX_DIFF_LENGTH)} more lines follow\n`;
}
