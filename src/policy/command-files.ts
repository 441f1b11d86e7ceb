// What a command shows of its effect on files. What a program does by itself is not known here.
import { posix } from "node:path";
import { type Call, type CommandParts, commandParts, dissect, locate } from "./command-parts.ts";
import type { Arg } from "./command-wrappers.ts";

/** Of each kind, for one command. */
const MAX_FILES = 100;

/** Paths are as written, globs included, and relative to the folder in which the command starts. */
export interface FilesTouched {
  /** Created or written. */
  created: string[];
  moved: { from: string; to: string }[];
  deleted: string[];
}

/** Each program's effect on its operands, and the options that take the next word as their value. */
const EFFECTS = new Map<string, { effect: "create" | "copy" | "move" | "delete"; valued?: RegExp }>([
  ["touch", { effect: "create", valued: /^-[dtr]$/ }],
  ["mkdir", { effect: "create", valued: /^-p?m$/ }],
  ["tee", { effect: "create" }],
  ["cp", { effect: "copy", valued: /^-[tS]$/ }],
  ["ln", { effect: "copy", valued: /^-[tS]$/ }],
  ["mv", { effect: "move", valued: /^-[tS]$/ }],
  ["rm", { effect: "delete" }],
  ["rmdir", { effect: "delete" }],
  ["unlink", { effect: "delete" }],
]);

const WRITERS = /^(chmod|chown|truncate|patch|install|rsync)$/;
const WRITING_SUBCOMMANDS = new Map([
  [
    "git",
    /^(add|am|apply|checkout|cherry-pick|clean|clone|commit|fetch|init|merge|mv|pull|push|rebase|reset|restore|revert|rm|switch)$/,
  ],
  ...["npm", "pnpm", "yarn", "bun", "pip", "pip3", "uv", "cargo"].map((name): [string, RegExp] => [
    name,
    /^(i|ci|install|add|remove|uninstall|update)$/,
  ]),
]);
const SCRATCH = /^(\/tmp\/|\/dev\/|\$\{?TMPDIR\b)/;

/** Without the operands that `find` and `xargs` fill in. */
function pathsOf(files: readonly Arg[], folder: string | undefined): string[] {
  return files
    .filter(({ text }) => text !== "{}" && !text.startsWith("/dev/"))
    .map((file) => locate(file, folder) ?? file.text);
}

function addEffects(call: Call, files: FilesTouched): void {
  const viaGit = call.words[0]?.text === "git" && /^(mv|rm)$/.test(call.words[1]?.text ?? "");
  const words = viaGit ? call.words.slice(1) : call.words;
  const known = EFFECTS.get(dissect({ words }).name ?? "");
  if (!known || (viaGit && words.some(({ text }) => text === "--cached"))) return;
  const { operands } = dissect({
    words: words.filter((_, index) => !known.valued?.test(words[index - 1]?.text ?? "")),
  });
  const paths = pathsOf(operands, call.folder);
  if (known.effect === "create" || known.effect === "delete") {
    files[known.effect === "create" ? "created" : "deleted"].push(...paths.slice(0, MAX_FILES));
    return;
  }
  const named = words.find((_, index) => words[index - 1]?.text === "-t");
  const target = named ? pathsOf([named], call.folder)[0] : paths.pop();
  if (target === undefined) return;
  const intoFolder = named !== undefined || paths.length > 1 || /(^|\/)\.{0,2}$/.test(target);
  for (const from of paths.slice(0, MAX_FILES)) {
    const to = intoFolder ? posix.join(target, posix.basename(from)) : target;
    if (known.effect === "move") files.moved.push({ from, to });
    else files.created.push(to);
  }
}

function effectsOf({ calls, outputs }: CommandParts): FilesTouched {
  const files: FilesTouched = {
    created: outputs.flatMap(({ file, folder }) => pathsOf([file], folder)),
    moved: [],
    deleted: [],
  };
  for (const call of calls) addEffects(call, files);
  return files;
}

export function filesTouched(command: string): FilesTouched {
  const { created, moved, deleted } = effectsOf(commandParts(command));
  const unique = (paths: string[]): string[] => [...new Set(paths)].slice(0, MAX_FILES);
  return { created: unique(created), moved: moved.slice(0, MAX_FILES), deleted: unique(deleted) };
}

function isWriter(call: Call): boolean {
  const { name = "", options, operands } = dissect(call);
  if (name === "sed" || name === "perl") return options.some((option) => /^(-[nEprl]*i|--in-place)/.test(option));
  if (name === "find") return options.includes("-delete");
  if (EFFECTS.has(name)) return operands.some(({ text }) => text === "{}");
  return WRITERS.test(name) || (WRITING_SUBCOMMANDS.get(name)?.test(operands[0]?.text ?? "") ?? false);
}

/** The words that may name a file which it writes. */
export function writtenWords(parts: CommandParts): string[] {
  const { created, moved, deleted } = effectsOf(parts);
  const operands = parts.calls.filter(isWriter).flatMap((call) => dissect(call).operands.map(({ text }) => text));
  return [...created, ...deleted, ...moved.flatMap(({ from, to }) => [from, to]), ...operands];
}

/** Whether it shows a write to anything but the temp folder. */
export function showsWrite(parts: CommandParts): boolean {
  const { created, moved, deleted } = effectsOf(parts);
  const paths = [...created, ...deleted, ...moved.flatMap(({ from, to }) => [from, to])];
  return paths.some((path) => !SCRATCH.test(path)) || parts.calls.some(isWriter);
}
