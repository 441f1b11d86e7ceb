// What a program makes of the keys of one line. Which editor it uses cannot be known, so each common one is followed.
import { ESCAPE_SEQUENCE } from "../base/escapes.ts";

const KEY = new RegExp(`\\x1b(?:O[A-Z]|[\\x7f\\b])|${ESCAPE_SEQUENCE.source}|[^]`, "gu");

export const keysOf = (data: string): string[] => data.match(KEY) ?? [];
export const isText = (key: string): boolean => key === "\t" || (key >= " " && key !== "\x7f");

interface Editor {
  /** What Ctrl+W erases. */
  word: RegExp;
  /** It has a cursor. */
  moves: boolean;
}

const WORD = /[\p{L}\p{N}_]*[^\p{L}\p{N}_]*$/u;
const NEXT_WORD = /^[^\p{L}\p{N}_]*[\p{L}\p{N}_]*/u;
const LINUX: Editor = { word: WORD, moves: false };
export const BSD: Editor = { word: /\S*\s*$/, moves: false };
export const READLINE: Editor = { word: BSD.word, moves: true };
const NODE: Editor = { word: /(?:\w+|[^\w\s]+)?\s*$/, moves: true };

/** The line on each side of the cursor, and what was last cut from it. */
interface Line {
  left: string;
  right: string;
  cut: string;
}

const LAST = /.?$/su;
const FIRST = /^.?/su;
const ALL = /^.*$/s;

/** Takes the text that `pattern` matches off one side of the cursor. */
function take(line: Line, side: "left" | "right", pattern: RegExp): string {
  const taken = pattern.exec(line[side])?.[0] ?? "";
  line[side] = side === "left" ? line.left.slice(0, line.left.length - taken.length) : line.right.slice(taken.length);
  return taken;
}

type Edit = (line: Line, editor: Editor) => unknown;
const back =
  (pattern: RegExp): Edit =>
  (line) =>
    Object.assign(line, { right: take(line, "left", pattern) + line.right });
const forth =
  (pattern: RegExp): Edit =>
  (line) =>
    Object.assign(line, { left: line.left + take(line, "right", pattern) });
const cut =
  (side: "left" | "right", pattern?: RegExp): Edit =>
  (line, { word }) =>
    Object.assign(line, { cut: take(line, side, pattern ?? word) });
const byKey = (rows: [keys: string, edit: Edit][]): Map<string, Edit> =>
  new Map(rows.flatMap(([keys, edit]) => keys.split(" ").map((key) => [key, edit] as const)));

const ERASING = byKey([
  ["\x7f \b", (line) => take(line, "left", LAST)],
  ["\x15", cut("left", ALL)],
  ["\x17", cut("left")],
]);
const MOVING = byKey([
  ["\x02 \x1b[D \x1bOD", back(LAST)],
  ["\x06 \x1b[C \x1bOC", forth(FIRST)],
  ["\x01 \x1b[H \x1bOH \x1b[1~", back(ALL)],
  ["\x05 \x1b[F \x1bOF \x1b[4~", forth(ALL)],
  ["\x1bb \x1b[1;5D \x1b[1;3D", back(WORD)],
  ["\x1bf \x1b[1;5C \x1b[1;3C", forth(NEXT_WORD)],
  ["\x04 \x1b[3~", (line) => take(line, "right", FIRST)],
  ["\x0b", cut("right", ALL)],
  ["\x1b\x7f \x1b\b", cut("left", WORD)],
  ["\x1bd \x1b[3;5~", cut("right", NEXT_WORD)],
  ["\x19", (line) => Object.assign(line, { left: line.left + line.cut })],
]);

export const movesCursor = (key: string): boolean => MOVING.has(key);

export function edited(keys: readonly string[], editor: Editor): string {
  const line: Line = { left: "", right: "", cut: "" };
  for (const key of keys) {
    if (isText(key)) line.left += key;
    else (ERASING.get(key) ?? (editor.moves ? MOVING.get(key) : undefined))?.(line, editor);
  }
  return line.left + line.right;
}

/** Each text that these keys may have given a program, and each stretch between two edits, which any editor keeps. */
export function readingsOf(keys: readonly string[]): string[] {
  const stretches = keys
    .map((key) => (isText(key) && key !== "\t" ? key : "\n"))
    .join("")
    .split("\n");
  return [...[LINUX, BSD, READLINE, NODE].map((editor) => edited(keys, editor)), ...stretches];
}

/** A text as programs commonly print it: trimmed, as `read` leaves it without `-r`, and quoted. */
export const printedForms = (text: string): string[] => [
  text.trim(),
  text.replace(/\\(.)/g, "$1").trim(),
  JSON.stringify(text.trim()).slice(1, -1),
];
