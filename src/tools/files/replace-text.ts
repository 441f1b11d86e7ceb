// The edit itself: an exact match, or an error that shows what the file really has.
import { OutriggerError } from "../../base/errors.ts";
import { countNewlines } from "../../review/hunks.ts";
import { spliceKeepingEndings, splicesBetween, toLf } from "../../review/line-endings.ts";
import { numbered } from "./excerpt.ts";

export interface Replacement {
  oldText: string;
  newText: string;
  replaceAll?: boolean | null;
}

const MAX_MATCHES = 1_000_000;
const MAX_SHOWN_LINES = 40;
const MAX_SHOWN_LINE_CHARS = 300;

/** Only line endings are matched loosely. A guess at indentation could change the wrong place, or the right one wrongly. */
export function replaceText(original: string, replacement: Replacement): { text: string; count: number } {
  const text = toLf(original);
  // A byte order mark is not part of the text, though a command may have shown it.
  const marked = replacement.oldText.startsWith("\uFEFF") && !text.includes("\uFEFF");
  const clean = (given: string): string => (marked ? given.replace(/^\uFEFF/, "") : given).replaceAll("\r\n", "\n");
  const [oldText, newText] = [clean(replacement.oldText), clean(replacement.newText)];
  if (oldText === newText)
    throw new OutriggerError("no-change", "oldText and newText are the same, line endings aside.");
  if (!oldText && text)
    throw new OutriggerError("no-match", "oldText is empty. Name the text to replace, or use write.");

  const starts = oldText
    ? findAll(text, oldText, replacement.replaceAll ? oldText.length : 1, replacement.replaceAll ? MAX_MATCHES : 10)
    : [0];
  if (starts.length === 0) throw new OutriggerError("no-match", explainMiss(text, oldText, newText));
  if (starts.length > 1 && !replacement.replaceAll) {
    const lines = [...new Set(starts.map((start) => countNewlines(text, 0, start) + 1))].join(", ");
    const message = `oldText occurs more than once (lines ${lines}). Add lines around it to make it unique, or set replaceAll.`;
    throw new OutriggerError("ambiguous", message);
  }
  if (starts.length > MAX_MATCHES)
    throw new OutriggerError("too-large", "oldText occurs over a million times. Use a command.");
  const within = splicesBetween(oldText, newText);
  const splices = starts.flatMap((at) =>
    within.map(({ start, end, text }) => ({ start: at + start, end: at + end, text })),
  );
  return { text: spliceKeepingEndings(original, splices), count: starts.length };
}

/** Stops one past `enough`. */
function findAll(text: string, wanted: string, stride: number, enough: number): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(wanted); at !== -1 && starts.length <= enough; at = text.indexOf(wanted, at + stride)) {
    starts.push(at);
  }
  return starts;
}

const squeezed = (line: string): string => line.replace(/\s+/g, "");

/** The index of the line where `wanted` most likely starts: each line that it shares with the file votes for a start. */
function likelyStart(lines: string[], wanted: string[]): number | undefined {
  const positions = new Map(wanted.map((line, index) => [squeezed(line), index]));
  const votes = new Map<number, number>();
  lines.forEach((line, index) => {
    const key = squeezed(line);
    const position = key.length > 2 ? positions.get(key) : undefined;
    if (position !== undefined) votes.set(index - position, (votes.get(index - position) ?? 0) + key.length);
  });
  if (votes.size > 0) return [...votes].reduce((best, vote) => (vote[1] > best[1] ? vote : best))[0];

  // No line is shared, so look for the one with most of the longest line's letter pairs.
  const longest = wanted.reduce((a, b) => (b.length > a.length ? b : a));
  const pairs = new Set(Array.from(longest.trim(), (_, at) => longest.trim().slice(at, at + 2)));
  let best = { score: 0.3, index: -1 };
  lines.forEach((line, index) => {
    const shared = new Set<string>();
    for (let at = 0; at < line.length; at++) if (pairs.has(line.slice(at, at + 2))) shared.add(line.slice(at, at + 2));
    const score = shared.size / pairs.size - line.length / 1e6;
    if (score > best.score) best = { score, index };
  });
  return best.index === -1 ? undefined : best.index - wanted.indexOf(longest);
}

function difference(found: string, wanted: string): string {
  if (found.trimEnd() === wanted.trimEnd()) return "differs in the white space at its end";
  if (squeezed(found) !== squeezed(wanted)) return "is the first that differs";
  if (found.includes("\t") && !wanted.includes("\t")) return "has a tab where oldText has spaces";
  if (wanted.includes("\t") && !found.includes("\t")) return "has spaces where oldText has a tab";
  return /[^\S \t]/.test(found)
    ? "has an unusual space, such as a no-break space"
    : "differs in indentation or spacing";
}

/** Searching a huge file for near misses would hold up the editor. */
const MAX_SEARCHED_CHARS = 4_000_000;

function explainMiss(text: string, oldText: string, newText: string): string {
  if (!text) return "The file is empty, so nothing was changed. Fill it with write.";
  const said = ["oldText was not found, so nothing was changed."];
  if (/^\d+\t/.test(oldText)) said.push("Leave out the line numbers that read shows.");
  if (newText.trim().length > 10 && text.includes(newText)) said.push("The file already has newText.");
  if (text.normalize().includes(oldText.normalize()))
    said.push("The file composes its accents in another Unicode form.");
  const lines = text.slice(0, MAX_SEARCHED_CHARS).split("\n");
  const wanted = oldText.split("\n");
  const start = likelyStart(lines, wanted);
  if (start === undefined) return [...said, "Nothing like it was found; read the file again."].join(" ");

  // The first and last lines of oldText may be parts of lines.
  const fits = (line: string, index: number): boolean => {
    const found = lines[start + index] ?? "";
    return index === 0 ? found.endsWith(line) : index === wanted.length - 1 ? found.startsWith(line) : found === line;
  };
  const off = Math.max(
    0,
    wanted.findIndex((line, index) => !fits(line, index)),
  );
  const found = lines[start + off];
  if (found !== undefined) said.push(`Line ${start + off + 1} ${difference(found, wanted[off] ?? "")}.`);
  const from = Math.max(0, start - 2, start + off - MAX_SHOWN_LINES / 2);
  const shown = lines.slice(from, Math.min(start + wanted.length + 2, from + MAX_SHOWN_LINES));
  const listing = shown.map((line, index) => numbered(from + index + 1, line, MAX_SHOWN_LINE_CHARS));
  return `${said.join(" ")} The nearest lines:\n${listing.join("\n")}`;
}
