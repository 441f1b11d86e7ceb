// What one walk of the tree came upon.
import type { Stats } from "node:fs";
import { join } from "node:path";
import type { Content, Entry, Folder } from "./entry.ts";
import type { Tracked } from "./scope.ts";

/** Kernels stamp files by a clock that moves every 1 to 16 ms. */
const TICK_MS = 50;
/** FAT's clock moves every two seconds, and those of some other disks every second. */
const COARSE_TICK_MS = 2050;
const UNREAD: Content = { in: "nothing" };

export const tickOf = (timeMs: number): number => (timeMs % 1000 === 0 ? COARSE_TICK_MS : TICK_MS);

/** Whether a place was followed before: `seen`, not at all (`first`), or known and left out (`uncovered`). */
export type Arrival = "seen" | "first" | "uncovered";

/** A file that is new, or that may have changed. */
export interface Look {
  folder: Folder;
  name: string;
  before: Entry | undefined;
  /** Its `id` and `content` are still to be found. */
  after: Entry;
  tracked: Tracked | undefined;
  arrival: Arrival;
  bornMs: number;
}

export class Survey {
  readonly startedMs = Date.now();
  readonly looks: Look[] = [];
  readonly deleted: { path: string; before: Entry }[] = [];
  /** Still on the disk, and no longer followed. */
  readonly forgotten: Entry[] = [];
  readonly madeFolders: string[] = [];
  readonly lostRepositories: string[] = [];
  /** The folders whose record is out of date. */
  readonly altered = new Set<Folder>();

  addFile(place: Omit<Look, "after" | "bornMs">, stats: Stats, ignored: boolean): Entry {
    const { folder, name, before, tracked, arrival } = place;
    const { mode, size, mtimeMs, ctimeMs, ino } = stats;
    const racy = ctimeMs > this.startedMs - tickOf(ctimeMs);
    const after: Entry = { mode, size, mtimeMs, ctimeMs, ino, racy, ignored, id: undefined, content: UNREAD };
    this.looks.push({ folder, name, before, after, tracked, arrival, bornMs: stats.birthtimeMs });
    this.altered.add(folder);
    return after;
  }

  addFolder(folder: Folder, arrival: Arrival): void {
    if (arrival === "seen") this.madeFolders.push(folder.path);
    this.altered.add(folder);
  }

  removeFile(folder: Folder, name: string, before: Entry, fate: "deleted" | "forgotten"): void {
    if (fate === "deleted") this.deleted.push({ path: join(folder.path, name), before });
    else this.forgotten.push(before);
    this.altered.add(folder);
  }
}
