import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { attempt } from "../base/errors.ts";
import { PROTECTED_IN_WORKSPACE } from "../protocol/access.ts";

/** Each costs a few mounts at every launch. */
const MAX_LINKED_REPOSITORIES = 64;
const MAX_LINKS = 40;
const MAX_GIT_FILE_BYTES = 4_096;
/** In a git folder: what git runs, or takes its configuration from. */
const GIT_CONTROLS = ["hooks", "config", "config.worktree", "commondir"];
const FOLDERS = ["hooks", ".vscode"];

export interface ProtectedPath {
  /** Free of links. It need not exist. */
  path: string;
  /** It is a folder, or would be one. */
  folder: boolean;
}

// A launch looks at some dozens of paths. Synchronous calls do that in a tenth of the time of the thread pool.
export const entryAt = (path: string): Stats | undefined => attempt(() => lstatSync(path, { throwIfNoEntry: false }));
export const realPath = (path: string): string | undefined => attempt(() => realpathSync.native(path));

/** Where a write to `path` would land, or `undefined` if the folder for it is missing. */
function landing(path: string, links = 0): string | undefined {
  const parent = realPath(dirname(path));
  if (!parent || links > MAX_LINKS || !entryAt(parent)?.isDirectory()) return undefined;
  const entry = join(parent, basename(path));
  const target = entryAt(entry)?.isSymbolicLink() ? attempt(() => readlinkSync(entry)) : undefined;
  return target === undefined ? entry : landing(resolve(parent, target), links + 1);
}

function subfolders(folder: string): string[] {
  const entries = (entryAt(folder) && attempt(() => readdirSync(folder, { withFileTypes: true }))) ?? [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
}

/** The git folders of a repository's submodules and worktrees. */
function linkedRepositories(gitFolder: string): string[] {
  const found: string[] = [];
  const queue = ["modules", "worktrees"].flatMap((name) => subfolders(join(gitFolder, name)));
  for (const [index, folder] of queue.entries()) {
    if (found.length === MAX_LINKED_REPOSITORIES || index > 4 * MAX_LINKED_REPOSITORIES) break;
    const isRepository = entryAt(join(folder, "HEAD")) !== undefined;
    if (isRepository) found.push(folder);
    queue.push(...subfolders(isRepository ? join(folder, "modules") : folder).slice(0, MAX_LINKED_REPOSITORIES));
  }
  return found;
}

function gitControls(root: string): string[] {
  const dotGit = realPath(join(root, ".git"));
  const entry = dotGit && entryAt(dotGit);
  if (!entry) return [];
  const pointer = entry.isFile() && entry.size < MAX_GIT_FILE_BYTES && attempt(() => readFileSync(dotGit, "utf8"));
  const gitFolder = pointer ? resolve(root, pointer.replace(/^gitdir:/, "").trim()) : dotGit;
  const controls = (folder: string): string[] => GIT_CONTROLS.map((name) => join(folder, name));
  return [
    ...(entry.isFile() ? [dotGit] : []),
    ...controls(gitFolder),
    ...linkedRepositories(gitFolder).flatMap(controls).filter(entryAt),
  ];
}

/** What must stay read-only in a writable workspace folder, because git or the editor runs what it holds. */
export function protectedPaths(root: string): ProtectedPath[] {
  const names = new Set([...PROTECTED_IN_WORKSPACE.map((name) => join(root, name)), ...gitControls(root)]);
  return [...names].flatMap((name) => {
    const path = landing(name);
    return path ? [{ path, folder: entryAt(path)?.isDirectory() ?? FOLDERS.includes(basename(name)) }] : [];
  });
}
