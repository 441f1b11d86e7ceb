import { access, constants, stat } from "node:fs/promises";
import { delimiter, isAbsolute, join } from "node:path";

/** The folders on PATH. Relative ones are left out: they would let the current folder supply a program. */
export function pathFolders(env: NodeJS.ProcessEnv): string[] {
  return (env.PATH ?? env.Path ?? "")
    .split(delimiter)
    .map((folder) => folder.replace(/^"(.*)"$/, "$1"))
    .filter((folder) => isAbsolute(folder));
}

async function isExecutable(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false; // Missing, or not ours to run.
  }
}

/** Every program with one of these file names, in the order of the folders and then of the names. */
export async function findExecutables(names: readonly string[], folders: readonly string[]): Promise<string[]> {
  const candidates = [...new Set(folders)].flatMap((folder) => names.map((name) => join(folder, name)));
  const found = await Promise.all(candidates.map(isExecutable));
  return candidates.filter((_, index) => found[index]);
}
