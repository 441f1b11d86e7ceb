import { randomBytes } from "node:crypto";
import { access, constants, mkdir, open, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf, logFailure, OutriggerError } from "../base/errors.ts";
import { unlessMissing } from "../disk/files.ts";

/** The folder, the owner or a mount does not allow a new file to take the old one's place. */
const CANNOT_SWAP = new Set(["EACCES", "EPERM", "EBUSY", "EXDEV", "EROFS"]);

/**
 * Gives one of the user's files new content and keeps its mode, owner and hard links. Where a swap can keep those, a
 * crash or a full disk leaves the old content or the new, never half.
 */
export async function replaceFile(path: string, bytes: Uint8Array): Promise<void> {
  const old = await unlessMissing(stat(path));
  if (!old) await mkdir(dirname(path), { recursive: true });
  // A failed check of access means read-only, which is reported.
  else if ((old.mode & 0o222) === 0 || (await access(path, constants.W_OK).catch(() => true))) {
    throw new OutriggerError("read-only-file", `${path} is read-only. Nothing was changed.`);
  }
  if (old && old.nlink > 1) return overwrite(path, bytes);

  const temporary = join(dirname(path), `.outrigger-${randomBytes(6).toString("hex")}.tmp`);
  try {
    const file = await open(temporary, "wx", old ? 0o600 : 0o666);
    try {
      await file.writeFile(bytes);
      if (old) await file.chown(old.uid, old.gid).then(() => file.chmod(old.mode));
    } finally {
      await file.close();
    }
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true }).catch(logFailure("A temporary file was left behind"));
    if (!old || !CANNOT_SWAP.has(codeOf(error) ?? "")) throw error;
    await overwrite(path, bytes);
  }
}

async function overwrite(path: string, bytes: Uint8Array): Promise<void> {
  // Not emptied first, so that the blocks it has cannot be lost to a full disk.
  const file = await open(path, constants.O_WRONLY | constants.O_NOFOLLOW);
  try {
    await file.writeFile(bytes);
    await file.truncate(bytes.length);
  } finally {
    await file.close();
  }
}
