// Git's configuration files as text. Git itself cannot be asked: it would act on what it reads.

export interface ConfigEntry {
  /** As git compares it, such as `remote.Origin.url`. It is `?` for the rest of a file that git might read otherwise. */
  key: string;
  value: string;
  /** The header of its section, as written. */
  header: string;
  start: number;
  end: number;
}

const SKIPPED = /(?:[ \t\r\n]|[#;][^\n]*)*/y;
const HEADER = /\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n\0]|\\[^\n\0])*)")?\]/y;
const ENTRY = /([a-z][a-z0-9-]*)[ \t]*(?:=((?:[^"\\#;\n]|\\\r?\n|\\.|"(?:[^"\\\n]|\\\r?\n|\\.)*")*)|(?=\r?\n|$))/iy;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", b: "\b", "\n": "" };

const unquote = (raw: string): string =>
  raw.trim().replace(/\\\r?([\s\S])|"/g, (_, escaped?: string) => (escaped ? (ESCAPES[escaped] ?? escaped) : ""));

export function parseConfig(text: string): ConfigEntry[] {
  const entries: ConfigEntry[] = [];
  let at = /^(\uFEFF|\xEF\xBB\xBF)?/.exec(text)?.[0].length ?? 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    at += match?.[0].length ?? 0;
    return match;
  };
  let [header, section] = ["", ""];
  while (take(SKIPPED) && at < text.length) {
    const start = at;
    const opened = take(HEADER);
    if (opened) {
      const [written, name = "", subsection] = opened;
      header = written;
      section = name.toLowerCase() + (subsection === undefined ? "" : `.${subsection.replace(/\\(.)/g, "$1")}`);
      continue;
    }
    const [, name, raw = "true"] = take(ENTRY) ?? [];
    if (!name) return [...entries, { key: "?", value: text.slice(start), header, start, end: text.length }];
    entries.push({ key: `${section}.${name.toLowerCase()}`, value: unquote(raw), header, start, end: at });
  }
  return entries;
}

function valuesByKey(entries: readonly ConfigEntry[]): Map<string, string> {
  const values = new Map<string, string>();
  for (const { key, value } of entries) values.set(key, (values.get(key) ?? "") + JSON.stringify(value));
  return values;
}

export function differingKeys(a: readonly ConfigEntry[], b: readonly ConfigEntry[]): string[] {
  const [old, now] = [valuesByKey(a), valuesByKey(b)];
  return [...new Set([...old.keys(), ...now.keys()])].filter((key) => old.get(key) !== now.get(key));
}

export function entriesWith(text: string, keys: readonly string[]): ConfigEntry[] {
  const wanted = new Set(keys);
  return parseConfig(text).filter(({ key }) => wanted.has(key));
}

/** The entries with these keys, as a configuration of their own. */
export function onlyKeys(text: string, keys: readonly string[]): string {
  const kept = entriesWith(text, keys);
  const opening = (header: string, index: number): string => (kept[index - 1]?.header === header ? "" : `${header}\n`);
  return kept.map(({ header, start, end }, index) => `${opening(header, index)}\t${text.slice(start, end)}\n`).join("");
}

/** Spaces in the place of some entries, so that all else stays where it is. */
export function blankEntries(text: string, entries: readonly ConfigEntry[]): string {
  const parts = entries.map(
    ({ start, end }, index) => text.slice(entries[index - 1]?.end ?? 0, start) + " ".repeat(end - start),
  );
  return parts.join("") + text.slice(entries.at(-1)?.end ?? 0);
}

/** But for a line that ends a continued value, which would otherwise take in the next. */
export const dropBlanks = (text: string): string => text.replace(/(?<=^|(?<!\\\r?)\n)[ \t]+\r?(\n|$)/g, "");

/** An empty line comes first where a last backslash would join the next line to a value. */
export const appendConfig = (text: string, more: string): string =>
  more ? text + (/\\\r?\n?$/.test(text) ? "\n\n" : /[^\n]$/.test(text) ? "\n" : "") + more : text;

/** `text`, with these keys as they are in `source`. */
export function withKeys(text: string, source: string, keys: readonly string[]): string {
  const replaced = entriesWith(text, keys);
  return appendConfig(dropBlanks(blankEntries(text, replaced)), onlyKeys(source, keys));
}
