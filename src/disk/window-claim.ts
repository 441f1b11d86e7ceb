// The editor gives a window no name that lasts through a reload. So a window holds its id as an empty file,
// `<id>.<pid>`, leaves it as `<id>.left`, and the next window on the same folder takes the one that was left last.
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/errors.ts";
import { digestName } from "./digest-name.ts";
import { isAlive } from "./file-lock.ts";

const CLAIM = /^([0-9a-f]{12})\.(left|\d+)$/;

/** Windows that close together may finish leaving in any order. */
const TOGETHER_MS = 10_000;

/** Every step may fail, by a race or a read-only store. That costs only the way back after a reload. */
export class WindowClaim {
  private readonly folder: string;
  private id: string | undefined;

  constructor(
    store: string,
    workspace: string,
    private readonly pid = process.pid,
  ) {
    this.folder = join(store, "windows", "v1", digestName(workspace));
  }

  /**
   * Takes the id of the window that left last, if any has. Of windows that left together, one that `hasTerminals` goes
   * first. Call it once, as the window starts.
   */
  inherit(hasTerminals: (id: string) => boolean): string | undefined {
    const free = (attempt(() => readdirSync(this.folder)) ?? []).flatMap((name) => {
      const [, id, holder] = CLAIM.exec(name) ?? [];
      if (!id || (holder !== "left" && isAlive(Number(holder)))) return [];
      const path = join(this.folder, name);
      // A window that crashed comes back at once, and had no time to say when it left.
      return [{ id, path, leftAt: holder === "left" ? (attempt(() => statSync(path).mtimeMs) ?? 0) : Date.now() }];
    });
    // Of two windows that want the same id, the rename succeeds for one.
    const take = ({ id, path }: { id: string; path: string }): boolean | undefined =>
      attempt(() => renameSync(path, this.held(id)) === undefined);
    const ranked = free.map((entry) => ({ ...entry, rank: entry.leftAt + (hasTerminals(entry.id) ? TOGETHER_MS : 0) }));
    this.id = ranked.sort((a, b) => b.rank - a.rank).find(take)?.id;
    return this.id;
  }

  /** The inherited id, or a new one. */
  hold(): string {
    if (this.id) return this.id;
    const id = randomBytes(6).toString("hex");
    attempt(() => {
      mkdirSync(this.folder, { recursive: true });
      writeFileSync(this.held(id), "");
    });
    this.id = id;
    return id;
  }

  dispose(): void {
    const { id } = this;
    if (!id) return;
    attempt(() => {
      utimesSync(this.held(id), new Date(), new Date());
      renameSync(this.held(id), join(this.folder, `${id}.left`));
    });
  }

  private held(id: string): string {
    return join(this.folder, `${id}.${this.pid}`);
  }
}
