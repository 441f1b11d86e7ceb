import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing } from "../disk/files.ts";
import { hashOf, noCopy } from "./blobs.ts";
import { KEEP_DAYS } from "./limits.ts";

/** The copies that version 0.1.0 stored: one file for each content, named by its SHA-256, shared by all chats. */
export class Snapshots {
  private readonly folder: string;

  constructor(storageDir: string) {
    this.folder = join(storageDir, "snapshots", "v1");
  }

  async get(name: string): Promise<Buffer> {
    const bytes = /^[\da-f]{64}$/.test(name) ? await unlessMissing(readFile(join(this.folder, name))) : undefined;
    if (bytes && (await hashOf(bytes)) === name) return bytes;
    throw noCopy(bytes !== undefined);
  }

  async prune(): Promise<void> {
    const oldest = Date.now() - KEEP_DAYS * 86_400_000;
    for (const name of (await unlessMissing(readdir(this.folder))) ?? []) {
      const path = join(this.folder, name);
      const found = await unlessMissing(stat(path));
      if (found && found.mtimeMs < oldest) await rm(path, { force: true });
    }
  }
}
