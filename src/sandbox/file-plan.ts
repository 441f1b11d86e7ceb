// What a command sees and may write besides its workspace, and what the terminal host is to guard meanwhile.

import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { shownPath } from "../disk/copy-paths.ts";
import {
  entryAt,
  hookFolders,
  ownsGitDir,
  readSmallFile,
  realPath,
  repositoryAround,
  within,
} from "../disk/git-layout.ts";
import type { GuardSpec } from "../protocol/held.ts";
import { cacheFolder, planCaches } from "./caches.ts";
import type { CommandRequest, Substitute } from "./command-request.ts";
import type { WorkingSandbox } from "./status.ts";
import { cleanSettings } from "./user-settings.ts";

/** A mount point cannot be removed or renamed, so a command that may do that to a guarded folder gets no copy of it. */
const MAY_REMOVE_FOLDERS =
  /\bgit\b[^\n;&|]{0,300}\s(clean\b|stash\b[^\n;&|]{0,300}\s(-\w*[ua]|--include-untracked|--all))|\b(rm|rmdir|mv|find|rimraf)\b[^\n;&|]{0,300}(\.(git|git\/hooks|vscode|husky|\w*hooks|husky\/_)\/?(?![\w./-])|\.[*[?]|-delete)/;

export interface FilePlan {
  /** Besides the workspace folders. */
  writable: string[];
  readable: string[];
  /** Besides those of the grant. */
  hidden: string[];
  substitutes: Substitute[];
  variables: Record<string, string>;
  /** They extend the caller's own, and so come after them. */
  gitVariables?: Record<string, string>;
  seeds: string[][];
  guard?: GuardSpec;
  /** Only with a host that cannot guard: what stays read-only instead. */
  locked: string[];
  /** What no ordinary command writes, and so can be refused outright where a sandbox goes by name. */
  refused: string[];
}

/** The git folder of a workspace that is a worktree, a submodule or a part of a repository. Never that of a home folder. */
function outerGitDirs(roots: readonly string[], { hidden }: CommandRequest["grant"], home = "/"): string[] {
  return roots.flatMap((root) => {
    const repository = repositoryAround(root);
    if (!repository || within(repository.top, realPath(home) ?? home) || !ownsGitDir(repository)) return [];
    const { common } = repository;
    const isHidden = hidden.some((path) => within(path, common));
    return isHidden || roots.some((folder) => within(folder, common)) ? [] : common;
  });
}

function guardedFolders(root: string): string[] {
  const repository = repositoryAround(root);
  if (!repository) return [join(root, ".vscode")];
  const { top, common } = repository;
  const [named] = hookFolders(top, readSmallFile(join(common, "config")) ?? "");
  return [join(root, ".vscode"), join(common, "hooks"), ...(named && !within(named, root) ? [named] : [])];
}

/** Lets a program write these folders, and do nothing else. */
export function confineTo(sandbox: WorkingSandbox, folders: readonly string[]): string[] {
  if (sandbox.kind === "bubblewrap") {
    const binds = folders.flatMap((folder) => ["--bind-try", folder, folder]);
    const apart = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev"];
    return [sandbox.program, ...apart, ...binds, "--"];
  }
  const places = folders.map((_, index) => `(subpath (param "P${index}"))`).join(" ");
  const profile = `(version 1)(allow default)(deny network* file-write*)(allow file-write* (literal "/dev/null") ${places})`;
  return [sandbox.program, ...folders.flatMap((folder, index) => ["-D", `P${index}=${folder}`]), "-p", profile];
}

/** Adds a file to git's configuration, after those that the environment names already. */
function including(file: string, env: Record<string, string>): Record<string, string> {
  const count = Number(env.GIT_CONFIG_COUNT) || 0;
  return {
    GIT_CONFIG_COUNT: `${count + 1}`,
    [`GIT_CONFIG_KEY_${count}`]: "include.path",
    [`GIT_CONFIG_VALUE_${count}`]: file,
  };
}

export function planFiles(sandbox: WorkingSandbox, request: CommandRequest): FilePlan {
  const { grant, env, cwd, tempDir, stateDir, text = "" } = request;
  const mounts = sandbox.kind === "bubblewrap";
  const writes = grant.access !== "read-only";
  const roots = grant.roots.filter(entryAt);
  const given = (grant.writable ?? []).filter(entryAt);
  const opened = [...(grant.readable ?? []), ...given];
  const others = writes ? [...given, ...(grant.copy ? [] : outerGitDirs(roots, grant, env.HOME))] : [];
  const canWrite = (path: string): boolean => writes && [...roots, ...others].some((folder) => within(folder, path));

  const shared = join(stateDir, "shared");
  mkdirSync(shared, { recursive: true });
  const settings = cleanSettings(request, shared).filter(
    ({ path }) => !opened.includes(path) && (grant.hidden.includes(path) || !canWrite(path)),
  );
  const redirected = mounts
    ? []
    : settings.flatMap(({ path, copy, variable }) => (variable ? { path, copy, variable } : []));
  const lasting = writes && roots[0] ? cacheFolder(env, shownPath(grant.copy, roots[0])) : undefined;
  if (!lasting && !entryAt(join(tempDir, ".cache"))) mkdirSync(join(tempDir, ".cache"));
  const caches = planCaches({
    folder: lasting ?? join(tempDir, ".cache"),
    mountPoints: mounts && lasting ? `${lasting}.mounts` : undefined,
    env,
    uses: (tool, ...files) =>
      tool.test(text) || files.some((name) => [cwd, ...roots].some((folder) => entryAt(join(folder, name)))),
    clean: (path) => settings.find((file) => file.path === realPath(path))?.copy ?? path,
  });
  const plan: FilePlan = {
    writable: [...others, ...(lasting ? [lasting] : [])],
    readable: [...(writes ? (grant.readable ?? []) : opened), shared].filter(
      (path) =>
        entryAt(path) && (!canWrite(path) || [...grant.hidden, stateDir].some((hidden) => within(hidden, path))),
    ),
    hidden: redirected.map(({ path }) => path),
    substitutes: [
      ...(mounts ? settings.map(({ path, copy }) => ({ path, source: copy, writable: false })) : []),
      // A cache that the user has opened is used as it is.
      ...caches.substitutes.filter(({ path }) => !given.some((folder) => within(folder, path))),
    ],
    variables: { ...caches.variables, ...Object.fromEntries(redirected.map(({ variable, copy }) => [variable, copy])) },
    seeds: caches.seeds,
    locked: [],
    refused: roots.map((root) => join(root, ".git/commondir")),
  };
  if (!writes) return plan;

  const folders = [...new Set(roots.flatMap(guardedFolders))].filter(canWrite);
  if (request.unguarded) {
    const configs = roots.map((root) => join(repositoryAround(root)?.common ?? join(root, ".git"), "config"));
    return {
      ...plan,
      locked: [...folders, ...configs.filter(canWrite), ...plan.refused],
    };
  }
  const id = randomUUID();
  const copied = mounts && !MAY_REMOVE_FOLDERS.test(text) ? folders : [];
  const copies = copied
    .filter((path) => entryAt(path)?.isDirectory() && realPath(path) === path)
    .map((path, index) => ({ path, copy: join(stateDir, "copies", `${id}-${index}`) }));
  const ownConfig = join(shared, id, "gitconfig");
  const scratch = [tempDir, ...(lasting ? [lasting] : [])];
  plan.substitutes.push(...copies.map(({ path, copy }) => ({ path, source: copy, writable: true })));
  plan.gitVariables = including(ownConfig, { ...env, ...request.innerEnv });
  return {
    ...plan,
    guard: { roots, others, scratch, copies, ownConfig, confine: confineTo(sandbox, [...roots, ...others]) },
  };
}
