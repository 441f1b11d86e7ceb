// Models see and write "\n". The file keeps the endings that it has.
import { countNewlines, hunksOf, lineStart } from "./hunks.ts";

/** A lone "\r" ends a line only in a file that has no other ending. */
const usesCr = (text: string): boolean => !text.includes("\n") && text.includes("\r");

export function toLf(text: string): string {
  return usesCr(text) ? text.replaceAll("\r", "\n") : text.replaceAll("\r\n", "\n");
}

/** A range of the text as `toLf` gives it, and what replaces it. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** The ending of the line that holds `offset`, or of the one before when it has none. */
function endingAt(text: string, offset: number): string {
  const next = text.indexOf("\n", offset);
  return text[(next === -1 ? lineStart(text, offset) - 1 : next) - 1] === "\r" ? "\r\n" : "\n";
}

/** Applies splices, which are in order. Text outside them is copied as it is; new lines end as the line they join. */
export function spliceKeepingEndings(original: string, splices: readonly Splice[]): string {
  if (usesCr(original)) return spliceKeepingEndings(toLf(original), splices).replaceAll("\n", "\r");
  let dropped = 0;
  let nextCrlf = original.indexOf("\r\n");
  const inOriginal = (offset: number): number => {
    while (nextCrlf !== -1 && nextCrlf < offset + dropped) {
      dropped++;
      nextCrlf = original.indexOf("\r\n", nextCrlf + 2);
    }
    return offset + dropped;
  };
  let result = "";
  let done = 0;
  for (const { start, end, text } of splices) {
    const from = inOriginal(start);
    result +=
      original.slice(done, from) + (text.includes("\n") ? text.replaceAll("\n", endingAt(original, from)) : text);
    done = inOriginal(end);
  }
  return result + original.slice(done);
}

/** The splices that turn `before` into `after`, leaving out every line, and every line ending, that stays. */
export function splicesBetween(before: string, after: string): Splice[] {
  return hunksOf(before, after).flatMap(({ offset, removed, added }) => {
    const paired = Math.min(removed.length, added.length);
    const splices: Splice[] = [];
    let start = offset;
    for (let index = 0; index <= paired; index++) {
      const to = index < paired ? index + 1 : undefined;
      const [old, text] = [removed.slice(index, to).join(""), added.slice(index, to).join("")];
      const kept = old.endsWith("\n") && text.endsWith("\n") ? 1 : 0;
      if (old !== text)
        splices.push({ start, end: start + old.length - kept, text: text.slice(0, text.length - kept) });
      start += old.length;
    }
    return splices;
  });
}

/** `wanted`, which has "\n" endings, with the endings of `original`. */
export function withEndingsOf(original: string, wanted: string): string {
  return original.includes("\r") ? spliceKeepingEndings(original, splicesBetween(toLf(original), wanted)) : wanted;
}

export function lineCount(lfText: string): number {
  return countNewlines(lfText) + (lfText === "" || lfText.endsWith("\n") ? 0 : 1);
}
