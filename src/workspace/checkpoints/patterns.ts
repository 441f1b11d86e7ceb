// The patterns of .gitignore and .gitattributes files.
import { globToRegExp } from "../../base/glob.ts";

interface Pattern {
  regex: RegExp;
  /** It has a slash, so it goes by the path below its file, and not by the name alone. */
  anchored: boolean;
  foldersOnly: boolean;
  negated: boolean;
}

/** The patterns of one file, last first, and those of the files that it overrides. */
export interface Patterns {
  /** Their folder, as a path below the top of the repository that is empty or ends in a slash. */
  base: string;
  list: Pattern[];
  outer: Patterns | undefined;
}

function compile(text: string): Pattern[] {
  const negated = text.startsWith("!");
  const glob = text.slice(Number(negated)).replace(/\/$/, "");
  // As git assumes when it makes a repository on these systems.
  const anyCase = process.platform !== "linux";
  const regex = globToRegExp(glob.replace(/^\//, ""), { anyCase });
  return regex ? [{ regex, negated, anchored: glob.includes("/"), foldersOnly: text.endsWith("/") }] : [];
}

const linesOf = (text: string): string[] => text.split(/\r?\n/).filter((line) => line.trim() && !line.startsWith("#"));

function stack(outer: Patterns | undefined, base: string, globs: string[]): Patterns | undefined {
  return globs.length > 0 ? { base, outer, list: globs.flatMap(compile).reverse() } : outer;
}

export function withIgnores(outer: Patterns | undefined, base: string, text: string): Patterns | undefined {
  const globs = linesOf(text).map((line) => line.replace(/(?<!\\) +$/, ""));
  return stack(outer, base, globs);
}

/**
 * Adds the files that a filter or an encoding may turn into other bytes of the same length. In doubt a file counts,
 * which only costs reading it: so a macro or a quoted name stands for all files.
 */
export function withFilters(outer: Patterns | undefined, base: string, text: string): Patterns | undefined {
  const globs = linesOf(text)
    .filter((line) => /\s(filter|working-tree-encoding)=/.test(line))
    .map((line) => (/^\s*("|\[attr\])/.test(line) ? "*" : (line.trim().split(/\s/)[0] as string)));
  return stack(outer, base, globs);
}

/** `folder` is given as `base` is. Whether a folder above matches is for the caller to know. */
export function matches(patterns: Patterns | undefined, folder: string, name: string, isFolder: boolean): boolean {
  for (let layer = patterns; layer; layer = layer.outer) {
    const path = folder.slice(layer.base.length) + name;
    for (const { regex, anchored, foldersOnly, negated } of layer.list) {
      if ((isFolder || !foldersOnly) && regex.test(anchored ? path : name)) return !negated;
    }
  }
  return false;
}
