// The paths beyond the workspace that a command needs: those that the model names, and those that git is sure to write.
import { dirname, resolve } from "node:path";
import { OutriggerError } from "../../base/errors.ts";
import { entryAt, realPath, repositoryAround } from "../../disk/git-layout.ts";
import { isInside, resolveLinks } from "../../disk/paths.ts";
import type { FilesTouched } from "../../policy/command-files.ts";
import { commandParts } from "../../policy/command-parts.ts";
import type { Boundary } from "../../protocol/access.ts";
import { expandPath } from "../sandbox-paths.ts";
import type { ShellArguments } from "./arguments.ts";

/** Whether git, with these arguments, may rewrite files anywhere in the repository. */
function rewritesTree([action, ...args]: string[]): boolean {
  const operands = args.filter((word) => !word.startsWith("-"));
  const has = (pattern: RegExp): boolean => args.some((word) => pattern.test(word));
  if (action === "switch" || action === "checkout") {
    const onlyBranches = has(/^(-q?[bBcC]|--create)$/) && operands.length === 1;
    return !onlyBranches && !has(/^(--|\.)$/);
  }
  if (action === "reset") return has(/^--(hard|merge|keep)$/);
  if (action === "stash") return !/^(list|show|drop|clear)$/.test(args[0] ?? "") && !has(/^--$/);
  return /^(rebase|merge|pull|cherry-pick|revert|am|bisect|sparse-checkout)$/.test(action ?? "");
}

/** In a workspace below its repository's top, git would stop at the first file outside, with the rest already changed. */
function repositoryToOpen(command: string, cwd: string, { roots }: Boundary): string[] {
  const top = /\bgit\b/.test(command) ? repositoryAround(cwd)?.top : undefined;
  if (!top || roots.some((root) => isInside(root, top)) || !roots.some((root) => isInside(top, root))) return [];
  const rewrites = commandParts(command).calls.some(({ words }) => {
    const [program, ...args] = words.map(({ text }) => text);
    const action = args.findIndex((word, index) => !word.startsWith("-") && !/^-[cC]$/.test(args[index - 1] ?? ""));
    return program === "git" && action >= 0 && rewritesTree(args.slice(action));
  });
  return rewrites ? [top] : [];
}

const existingPart = (path: string): string =>
  entryAt(path) || dirname(path) === path ? path : existingPart(dirname(path));

/** `toMake` are new folders, which have to exist before a sandbox can open them. */
export async function pathsNeeded(args: ShellArguments, cwd: string, boundary: Boundary) {
  const locate = (text: string): Promise<string> => {
    const path = expandPath(text.trim(), boundary);
    if (!path) throw new OutriggerError("bad-arguments", `Wrong arguments for shell: "${text}" names no path here.`);
    return resolveLinks(resolve(cwd, path));
  };
  const asked = await Promise.all(
    (args.writable ?? []).map(async (text) => (text.endsWith("/") ? locate(text) : existingPart(await locate(text)))),
  );
  const repository = repositoryToOpen(args.command, cwd, boundary);
  return {
    readable: await Promise.all((args.readable ?? []).map(locate)),
    writable: [...new Set([...asked, ...repository])],
    toMake: asked.filter((path) => !entryAt(path)),
    why:
      repository.length > 0
        ? "Git may change files anywhere in the repository, of which the workspace is a part."
        : undefined,
  };
}

/** What the command's own words show it to write, for a failure whose message it has hidden. */
export function pathsWritten({ created, moved, deleted }: FilesTouched, cwd: string, boundary: Boundary): string[] {
  const named = [...created, ...deleted, ...moved.map(({ to }) => to)].filter((path) => !/[$`]/.test(path));
  return named
    .map((path) => resolve(cwd, expandPath(path, boundary)))
    .map((path) => {
      const existing = existingPart(path);
      return (realPath(existing) ?? existing) + path.slice(existing.length);
    });
}
