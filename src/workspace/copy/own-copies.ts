// The store of copies: one folder for each side chat that has one, named by the chat's id.
import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { isAlive } from "../../disk/file-lock.ts";
import { unlessMissing } from "../../disk/files.ts";
import type { Workspace } from "../workspace.ts";
import { type CopyEnvironment, OWNER_FILE, OwnCopy } from "./own-copy.ts";
import { removeCopy } from "./record.ts";

export class OwnCopies {
  private readonly store: string;

  constructor(private readonly environment: CopyEnvironment) {
    this.store = join(environment.storageDir, "copies", "v1");
  }

  /** The stored copy of this id, or else a new one of `origin`. Does no IO. */
  open(id: string, origin: Workspace): OwnCopy {
    return new OwnCopy(id, this.store, origin, this.environment);
  }

  has(id: string): boolean {
    return /^[\w-]+$/.test(id) && existsSync(join(this.store, id));
  }

  async ids(): Promise<string[]> {
    return (await unlessMissing(readdir(this.store))) ?? [];
  }

  async remove(id: string): Promise<void> {
    if (this.has(id)) await removeCopy(join(this.store, id));
  }

  /** Removes the copies that ended windows left, unless their side chat can still come back. */
  async sweep(isWanted: (id: string) => Promise<boolean>): Promise<void> {
    for (const id of await this.ids()) {
      const owner = Number(await unlessMissing(readFile(join(this.store, id, OWNER_FILE), "utf8")));
      if (!(owner > 0 && isAlive(owner)) && !(await isWanted(id))) await this.remove(id);
    }
  }
}
