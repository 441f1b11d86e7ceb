import { randomBytes } from "node:crypto";
import { renameSync, rmSync } from "node:fs";
import { constants, lstat, mkdir, open, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { attempt, codeOf } from "../base/errors.ts";
import { unlessMissing } from "../disk/files.ts";
import type { Version } from "./content.ts";

/** The folder, the owner or a mount does not allow a new file to take the old one's place. */
const CANNOT_SWAP = new Set(["EACCES", "EPERM", "EBUSY", "EXDEV", "EROFS"]);

export const temporaryBeside = (path: string): string =>
  join(dirname(path), `.outrigger-${randomBytes(6).toString("hex")}.tmp`);

/**
 * Gives one of the user's files new content and keeps its owner and hard links. Where a swap can keep those, a crash or
 * a full disk leaves the old content or the new, never half. `unchanged` is asked at the last moment; when it says no,
 * nothing is written and the result is false.
 */
export async function replaceFile(
  path: string,
  { kind, mode, bytes }: Omit<NonNullable<Version>, "mode"> & { mode?: number },
  temporary: string,
  unchanged: () => boolean,
): Promise<boolean> {
  const found = await unlessMissing(lstat(path));
  if (!found) await mkdir(dirname(path), { recursive: true });
  const old = kind === "file" && found?.isFile() ? found : undefined;

  async function overwrite(): Promise<boolean> {
    // Not emptied first, so that the blocks it has cannot be lost to a full disk.
    const file = await open(path, constants.O_WRONLY | constants.O_NOFOLLOW);
    try {
      if (!unchanged()) return false;
      await file.writeFile(bytes);
      await file.truncate(bytes.length);
      if (old && mode !== undefined && (old.mode & 0o7777) !== mode) await file.chmod(mode);
      return true;
    } finally {
      await file.close();
    }
  }

  if (old && old.nlink > 1) return overwrite();
  try {
    if (kind === "link") await symlink(bytes, temporary);
    else {
      const file = await open(temporary, "wx", mode === undefined ? 0o666 : 0o600);
      try {
        await file.writeFile(bytes);
        if (old) await file.chown(old.uid, old.gid);
        // Some file systems have no modes, and refuse to set one.
        if (mode !== undefined) await file.chmod(mode).catch((error) => (old ? Promise.reject(error) : undefined));
      } finally {
        await file.close();
      }
    }
    if (!unchanged()) return false;
    renameSync(temporary, path);
    return true;
  } catch (error) {
    if (!old || !CANNOT_SWAP.has(codeOf(error) ?? "")) throw error;
    return await overwrite();
  } finally {
    attempt(() => rmSync(temporary, { force: true }));
  }
}
