import { createHash } from "node:crypto";
import { readdir, readFile, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { logFailure, OutriggerError } from "../base/errors.ts";
import { unlessMissing, writeAtomic } from "../disk/files.ts";

const KEEP_DAYS = 60;

export const hashOf = (bytes: Buffer): string => createHash("sha256").update(bytes).digest("hex");

/** File contents before and after the agent's changes: one file each, named by its SHA-256, shared by all windows. */
export class Snapshots {
  private readonly folder: string;
  private pruned = false;

  constructor(storageDir: string) {
    this.folder = join(storageDir, "snapshots", "v1");
  }

  /** `null`, for no file, stands for itself. */
  async put(bytes: Buffer | null): Promise<string | null> {
    if (!bytes) return null;
    const name = hashOf(bytes);
    const path = join(this.folder, name);
    const now = new Date();
    await utimes(path, now, now).catch(() => writeAtomic(path, bytes));
    if (!this.pruned) this.prune().catch(logFailure("Old copies of files were not removed"));
    return name;
  }

  async get(name: string | null): Promise<Buffer | null> {
    if (name === null) return null;
    const bytes = /^[\da-f]{64}$/.test(name) ? await unlessMissing(readFile(join(this.folder, name))) : undefined;
    if (bytes && hashOf(bytes) === name) return bytes;
    const cause = bytes ? "is damaged" : `is gone: copies are kept for ${KEEP_DAYS} days`;
    throw new OutriggerError("no-snapshot", `The copy of the file's earlier content ${cause}.`);
  }

  async prune(): Promise<void> {
    this.pruned = true;
    const oldest = Date.now() - KEEP_DAYS * 86_400_000;
    for (const name of await readdir(this.folder)) {
      const path = join(this.folder, name);
      const found = await unlessMissing(stat(path));
      if (found && found.mtimeMs < oldest) await rm(path, { force: true });
    }
  }
}
