// What a rule matches. An allow rule is read narrowly, and an ask or deny rule widely.
import { OutriggerError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Call } from "./command-parts.ts";
import { type Arg, isOption, programName } from "./command-wrappers.ts";

export interface Rule {
  text: string;
  /** None for `*`. */
  words: string[];
}

const WORD = /(?:"[^"]*"|'[^']*'|\S)+/g;
const QUOTED = /"([^"]*)"|'([^']*)'/g;

/** Blank entries are skipped. A trailing `*` or `:*`, as other tools write a prefix, adds nothing. */
export function readRules(texts: readonly string[]): Rule[] {
  return texts
    .map((text) => text.trim())
    .filter(Boolean)
    .map((text) => {
      if (/[;&|<>\n]|^\w+=/.test(text.replace(QUOTED, ""))) {
        const problem = `"${oneLine(text, 80)}" is not the start of one command, such as "git commit".`;
        throw new OutriggerError("bad-setting", `Correct the setting outrigger.shell.rules: ${problem}`);
      }
      const words = text.replace(/(^|[\s:])\*$/, "").match(WORD) ?? [];
      return { text, words: words.map((word) => word.replace(QUOTED, "$1$2")) };
    });
}

export function startsWith(call: Call, { words }: Rule): boolean {
  return words.every((word, index) => call.words[index]?.text === word);
}

/** `-rf` is also `-fr` and `-r -f`. */
function hasOption(args: readonly Arg[], option: string): boolean {
  const some = (test: (text: string) => boolean): boolean => args.some(({ text }) => test(text));
  if (some((text) => text === option || text.startsWith(`${option}=`))) return true;
  const hasLetter = (letter: string): boolean => some((text) => /^-[a-zA-Z]+$/.test(text) && text.includes(letter));
  return /^-[a-zA-Z]{1,3}$/.test(option) && [...option.slice(1)].every(hasLetter);
}

/** Whether `wanted` are the first operands. A word after an option may be its value, or may not. */
function leadsWith(args: readonly Arg[], wanted: readonly string[], guess: boolean): boolean {
  let matched = new Set([0]);
  for (const [index, arg] of args.entries()) {
    if (matched.has(wanted.length) || matched.size === 0) break;
    const before = args[index - 1];
    const mayBeValue = before !== undefined && isOption(before) && !before.text.includes("=");
    // The value of `git -C "$dir"` is not taken for a subcommand.
    if (guess && !arg.literal && !mayBeValue && !isOption(arg)) return true;
    const next = new Set(isOption(arg) || mayBeValue ? matched : []);
    for (const count of matched) if (arg.text === wanted[count]) next.add(count + 1);
    matched = next;
  }
  return matched.has(wanted.length);
}

/** `maybe`: it depends on something that is computed when the command runs. */
export function resembles(call: Call, rule: Rule): "yes" | "maybe" | "no" {
  const [program, ...args] = call.words;
  const [first, ...rest] = rule.words.map((text) => ({ text, literal: true }));
  if (!program || !first) return "no";
  const name = programName(program);
  if (name === undefined) return "maybe";
  if (name !== programName(first)) return "no";
  const operands = rest.filter((word) => !isOption(word)).map(({ text }) => text);
  const hasOptions = rest.filter(isOption).every(({ text }) => hasOption(args, text));
  if (hasOptions && leadsWith(args, operands, false)) return "yes";
  const mayHaveOptions = hasOptions || args.some(({ text, literal }) => !literal && /^[-$`{]/.test(text));
  return mayHaveOptions && leadsWith(args, operands, true) ? "maybe" : "no";
}

const set = (names: string): Set<string> => new Set(names.split(" "));
/** A rule for one of these alone would allow anything, so it names the subcommand or script as well. */
const DISPATCHERS = set(
  "git gh npm pnpm yarn bun deno npx bunx uv uvx pip pip3 pipx poetry conda cargo rustup go dotnet mvn gradle gem " +
    "bundle composer docker podman kubectl helm terraform aws gcloud az apt apt-get dnf brew systemctl " +
    "python python3 node ruby perl php java bash sh dash zsh ksh source . ssh",
);
/** Subcommands that dispatch again. */
const GROUPS = set("run exec dlx x compose pip tool mod -m pr issue repo release remote stash submodule");
const PLAIN_WORD = /^[\w@./~+][\w@./~+:-]{0,79}$/;

/** The shortest readable rule that says what this call does. */
export function suggestRule({ words, wraps }: Call): string | undefined {
  if (wraps) {
    const [inner, ...others] = wraps.calls;
    const rest = inner && wraps.at === 1 && others.length === 0 && inner.words[0] === words[1] && suggestRule(inner);
    return rest && PLAIN_WORD.test(words[0]?.text ?? "") ? `${words[0]?.text} ${rest}` : undefined;
  }
  const dispatches = DISPATCHERS.has((words[0] && programName(words[0])) ?? "");
  const length = !dispatches ? 1 : GROUPS.has(words[1]?.text ?? "") ? 3 : 2;
  const taken = words.slice(0, length);
  const plain = taken.every(({ text, literal }) => literal && (PLAIN_WORD.test(text) || text === "-m"));
  return plain && taken.length === length ? taken.map(({ text }) => text).join(" ") : undefined;
}
