import { basename, dirname, join, relative, sep } from "node:path";
import { hookFolders, isHookName, readSmallFile, repositoryAround } from "../disk/git-layout.ts";
import { isInside, resolveLinks } from "../disk/paths.ts";
import { type Boundary, PROTECTED_IN_WORKSPACE } from "../protocol/access.ts";

// Another process's environment holds keys, and its `root` and `cwd` lead past every other check.
const PROCESS_FOLDER = /^\/proc\/(\d+|self|thread-self)(\/|$)/;

/** A workspace that lies inside a hidden folder is still the workspace. */
export function isHidden({ roots, hidden }: Boundary, path: string): boolean {
  const opened = (folder: string): boolean => roots.some((root) => isInside(folder, root) && isInside(root, path));
  return PROCESS_FOLDER.test(path) || hidden.some((folder) => isInside(folder, path) && !opened(folder));
}

// At any depth and in any case: nested repositories have hooks too, and many disks ignore case. A `.git` file or a
// `commondir` points git at another configuration.
const RUNS_CODE = /(^|\/)(\.vscode(\/|$)|\.git$|\.git\/(.+\/)?(hooks(\/|$)|config(\.worktree)?$|commondir$))/i;

async function isProtected(root: string, path: string): Promise<boolean> {
  if (RUNS_CODE.test(relative(root, path).split(sep).join("/"))) return true;
  const targets = await Promise.all(PROTECTED_IN_WORKSPACE.map((name) => resolveLinks(join(root, name))));
  const { top = root, common } = repositoryAround(root) ?? {};
  const hooks = common ? hookFolders(top, readSmallFile(join(common, "config")) ?? "") : [];
  return (
    targets.some((target) => isInside(target, path)) || (hooks.includes(dirname(path)) && isHookName(basename(path)))
  );
}

/** Why `workspace-write` does not cover a write to `path`, if it does not. */
export async function writeObjection(boundary: Boundary, path: string): Promise<string | undefined> {
  if (isHidden(boundary, path)) return "The file is in a folder that holds credentials or the editor's own state.";
  const roots = boundary.roots.filter((root) => isInside(root, path));
  if (roots.length === 0) return "The file is outside the workspace.";
  for (const root of roots) {
    if (await isProtected(root, path)) return "Git or the editor can run what this file holds, outside the sandbox.";
  }
  return undefined;
}
