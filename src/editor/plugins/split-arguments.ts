/** Splits at spaces outside quotes. A backslash is plain text, as in Windows paths. `undefined` for an open quote. */
export function splitArguments(line: string): string[] | undefined {
  const quoted = /"([^"]*)"|'([^']*)'/g;
  if (/["']/.test(line.replace(quoted, ""))) return undefined;
  const words = line.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  return words.map((word) => word.replace(quoted, "$1$2"));
}
