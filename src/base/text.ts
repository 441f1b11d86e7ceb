const isLowSurrogate = (text: string, index: number): boolean => (text.charCodeAt(index) & 0xfc00) === 0xdc00;

/** The first `max` UTF-16 units at most. Never half a character: providers reject lone surrogates. */
export function head(text: string, max: number): string {
  return text.slice(0, isLowSurrogate(text, max) ? max - 1 : max);
}

/** The last `max` UTF-16 units at most, never half a character. */
export function tail(text: string, max: number): string {
  const start = Math.max(0, text.length - max);
  return text.slice(isLowSurrogate(text, start) ? start + 1 : start);
}

/** One line of at most `max` characters, for titles and labels. */
export function oneLine(text: string, max: number): string {
  const line = head(text.trimStart(), max * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > max ? `${head(line, max - 1)}…` : line;
}

/** Room for the line that says how much was cut. */
const CUT_MARK_ROOM = 40;

/** At most `max` characters: the start and the end, with the count of what was cut between them. */
export function clipMiddle(text: string, max: number): string {
  if (text.length <= max) return text;
  const half = Math.max(0, Math.floor((max - CUT_MARK_ROOM) / 2));
  const start = head(text, half);
  const end = tail(text, half);
  return `${start}\n[${text.length - start.length - end.length} characters cut]\n${end}`;
}
