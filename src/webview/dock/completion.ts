import { useEffect, useState } from "preact/hooks";
import { fileName } from "../format.ts";
import { request } from "../host.ts";

const MAX_QUERY_CHARS = 300;
const COMMANDS = [
  { name: "/side", icon: "repo-forked", detail: "Ask in a side chat", mainOnly: true },
  { name: "/try", icon: "beaker", detail: "Try it in a copy of the workspace" },
  { name: "/compact", icon: "fold", detail: "Summarize the conversation so far" },
  { name: "/new", icon: "add", detail: "Start a new chat", mainOnly: true },
  { name: "/model", icon: "sparkle", detail: "Pick a model" },
];
const SPECIAL_MENTIONS = new Map([
  ["selection", { icon: "selection", detail: "The text selected in the editor" }],
  ["problems", { icon: "warning", detail: "Errors and warnings" }],
  ["terminal", { icon: "terminal", detail: "What the terminal shows" }],
]);

export interface Suggestion {
  icon: string;
  label: string;
  detail: string;
  /** Replaces the word at the caret. */
  text: string;
}

/** The command or mention that ends at the caret, with its sign, or "". */
export function wordAt(text: string, caret: number): string {
  const start = Math.max(0, caret - MAX_QUERY_CHARS);
  const before = text.slice(start, caret);
  return (start === 0 && /^\/[a-z]*$/i.exec(before)?.[0]) || (/(?<=^|[\s(])@[^\s@"]*$/.exec(before)?.[0] ?? "");
}

/** A name with a space comes in quotes. */
function mention(quoted: string): Suggestion {
  const name = quoted.replace(/^"(.*)"$/, "$1");
  const label = fileName(name);
  const file = { icon: name.endsWith("/") ? "folder" : "file", detail: name.slice(0, name.lastIndexOf(label)) };
  return { label, text: `@${quoted}`, ...(SPECIAL_MENTIONS.get(name) ?? file) };
}

/** `current` is false while the list is still that of the letter before. */
export function useSuggestions(word: string, side: boolean): { suggestions: Suggestion[]; current: boolean } {
  const [found, setFound] = useState({ word: "", names: [] as string[] });
  useEffect(() => {
    if (!word.startsWith("@")) return setFound((last) => (last.word ? { word: "", names: [] } : last));
    let wanted = true;
    void request("suggest", { query: word.slice(1) })
      // An error at each key would be in the way, and a mention can be typed in full.
      .catch(() => [])
      .then((names) => wanted && setFound({ word, names }));
    return () => {
      wanted = false;
    };
  }, [word]);
  if (word.startsWith("@")) return { suggestions: found.names.map(mention), current: found.word === word };
  const commands = COMMANDS.filter(
    ({ name, mainOnly }) => word && name.startsWith(word.toLowerCase()) && !(side && mainOnly),
  );
  return {
    suggestions: commands.map(({ name, icon, detail }) => ({ icon, detail, label: name, text: name })),
    current: true,
  };
}
