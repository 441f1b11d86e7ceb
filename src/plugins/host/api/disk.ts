// File operations for plugins, on paths that were checked and are free of links.
import { constants, type Stats } from "node:fs";
import { lstat, mkdir, open, readdir, readlink, realpath, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { OutriggerError, refuse } from "../../../base/errors.ts";
import { unlessMissing, writeAtomic } from "../../../disk/files.ts";
import { inMiB, PLUGIN_LIMITS } from "../../protocol/limits.ts";

/**
 * Gives `work` a name for `folder` that no link can redirect. A plugin that runs commands could otherwise swap a folder
 * for a link between our check and our use. Only Linux has such a name; elsewhere the check is repeated.
 */
async function inFolder<T>(folder: string, work: (pinned: string) => Promise<T>): Promise<T> {
  const moved = (): never => refuse(`${folder} now leads to another place, through a link.`);
  if (process.platform !== "linux") return (await realpath(folder)) === folder ? work(folder) : moved();
  const handle = await open(folder, constants.O_RDONLY | constants.O_DIRECTORY);
  try {
    const pinned = `/proc/self/fd/${handle.fd}`;
    if ((await readlink(pinned)) !== folder) moved();
    return await work(pinned).catch((error: unknown) => {
      if (error instanceof Error) error.message = error.message.replaceAll(pinned, folder);
      throw error;
    });
  } finally {
    await handle.close();
  }
}

const atPath = <T>(path: string, work: (pinned: string) => Promise<T>): Promise<T> =>
  inFolder(dirname(path), (folder) => work(join(folder, basename(path))));

function describe(found: Stats) {
  const type = found.isFile() ? "file" : found.isDirectory() ? "directory" : "other";
  return { type, size: found.size, mtimeMs: found.mtimeMs } as const;
}

export async function statPath(path: string) {
  const found = await unlessMissing(lstat(path));
  return found ? describe(found) : null;
}

/** `admit` may hold back the read of a file of that size. */
export async function readBytes(path: string, admit: (size: number, read: () => Promise<Buffer>) => Promise<Buffer>) {
  const found = await statPath(path);
  if (!found) return null;
  if (found.type !== "file") throw new OutriggerError("not-a-file", `${path} is not a file.`);
  if (found.size > PLUGIN_LIMITS.payloadBytes) {
    const limit = inMiB(PLUGIN_LIMITS.payloadBytes);
    throw new OutriggerError("too-large", `${path} has ${inMiB(found.size)}, and a plugin reads ${limit} at most.`);
  }
  return admit(found.size, () =>
    atPath(path, async (pinned) => {
      const file = await open(pinned, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      try {
        const bytes = Buffer.allocUnsafeSlow(found.size);
        let filled = 0;
        for (let read = -1; read !== 0 && filled < bytes.length; filled += read) {
          read = (await file.read(bytes, filled)).bytesRead;
        }
        return bytes.subarray(0, filled);
      } finally {
        await file.close();
      }
    }),
  );
}

export async function makeFolder(path: string): Promise<void> {
  if ((await statPath(path))?.type === "directory") return;
  await makeFolder(dirname(path));
  await atPath(path, (pinned) => mkdir(pinned, { recursive: true }));
}

/** A file that exists keeps its mode. */
export async function writeBytes(path: string, bytes: Uint8Array, newMode: number): Promise<void> {
  await makeFolder(dirname(path));
  await atPath(path, async (pinned) => {
    const found = await unlessMissing(lstat(pinned));
    if (found && !found.isFile()) throw new OutriggerError("not-a-file", `${path} is not a file.`);
    await writeAtomic(pinned, bytes, found ? found.mode & 0o777 : newMode);
  });
}

export async function listFolder(path: string) {
  const listed = inFolder(path, async (pinned) => {
    const names = (await readdir(pinned)).sort();
    if (names.length > PLUGIN_LIMITS.folderEntries) {
      throw new OutriggerError("too-large", `${path} has over ${PLUGIN_LIMITS.folderEntries} entries.`);
    }
    const found = await Promise.all(names.map((name) => statPath(join(pinned, name))));
    return names.flatMap((name, index) => (found[index] ? [{ name, ...found[index] }] : []));
  });
  return (await unlessMissing(listed)) ?? [];
}

export async function removePath(path: string): Promise<void> {
  await unlessMissing(atPath(path, (pinned) => rm(pinned, { recursive: true, force: true })));
}

/** What a file or folder takes up at least, so that countless empty ones count too. */
export const BLOCK_BYTES = 4096;

export async function sizeOfFolder(path: string): Promise<number> {
  let total = 0;
  for (const name of (await unlessMissing(readdir(path, { recursive: true }))) ?? []) {
    total += Math.max(BLOCK_BYTES, (await statPath(join(path, name)))?.size ?? 0);
  }
  return total;
}
