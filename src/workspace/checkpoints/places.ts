// Where checkpoints are kept: one folder for each open workspace, named by the workspace and the process that owns it.
import { randomBytes } from "node:crypto";
import { readdir, realpath, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { digestName } from "../../disk/digest-name.ts";
import { findExecutables, pathFolders } from "../../disk/executables.ts";
import { isAlive } from "../../disk/file-lock.ts";
import { unlessMissing } from "../../disk/files.ts";
import { isInside } from "../../disk/paths.ts";

/** How long the checkpoint of a closed window waits for its workspace to be opened again. */
const KEEP_MS = 7 * 86_400_000;
const NOBODY = 0;

const parentIn = (storageDir: string): string => join(storageDir, "checkpoints", "v1");

export function newPlace(storageDir: string, root: string): string {
  return join(parentIn(storageDir), `${digestName(root)}-${process.pid}-${randomBytes(4).toString("hex")}`);
}

export const removePlace = (place: string): Promise<void> => rm(place, { recursive: true, force: true, maxRetries: 3 });

/** Leaves it to the next window on this workspace. */
export async function leavePlace(place: string): Promise<void> {
  await unlessMissing(rename(place, join(dirname(place), basename(place).replace(/-\d+-/, `-${NOBODY}-`))));
}

/** Takes over what ended windows left for this workspace, and removes what has waited too long for another. */
export async function inheritPlaces(storageDir: string, root: string): Promise<string[]> {
  const parent = parentIn(storageDir);
  const places: string[] = [];
  for (const name of (await unlessMissing(readdir(parent))) ?? []) {
    const [key, owner] = name.split("-");
    if (Number(owner) !== NOBODY && isAlive(Number(owner))) continue;
    const path = join(parent, name);
    if (key === digestName(root)) {
      const place = newPlace(storageDir, root);
      // Of two windows, only one can rename it.
      if (await unlessMissing(rename(path, place).then(() => true))) places.push(place);
    } else if (Date.now() - ((await unlessMissing(stat(path)))?.mtimeMs ?? 0) > KEEP_MS) await removePlace(path);
  }
  return places;
}

/** One in the workspace is passed over: a confined command could have put it there. */
export async function findGit(env: NodeJS.ProcessEnv, roots: readonly string[]): Promise<string | undefined> {
  for (const path of await findExecutables([process.platform === "win32" ? "git.exe" : "git"], pathFolders(env))) {
    const real = await realpath(path);
    if (!roots.some((root) => isInside(root, real))) return real;
  }
  return undefined;
}
