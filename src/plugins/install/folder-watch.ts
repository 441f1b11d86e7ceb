import { type FSWatcher, watch } from "node:fs";

/** An editor's save is several events, and a formatter's a few more. */
const SETTLE_MS = 150;
/** The system has a limited number of watches for all programs. */
const MAX_FOLDERS = 1_000;

/** Watches single folders. A recursive watch would cover node_modules too, one watch for each of its folders. */
export class FolderWatch {
  private watchers: FSWatcher[] = [];
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly onChange: () => void,
    private readonly warn: (message: string) => void,
  ) {}

  /** All watches are made anew, since one on a folder that was deleted and made again sees nothing. */
  set(folders: readonly string[]): void {
    if (folders.length > MAX_FOLDERS) {
      this.warn(
        `Only ${MAX_FOLDERS} folders of linked plugins are watched. After a save in another, restart its plugin.`,
      );
    }
    const old = this.watchers;
    this.watchers = folders.slice(0, MAX_FOLDERS).flatMap((folder) => {
      try {
        return watch(folder, { persistent: false }, () => this.changed()).on("error", () => this.changed());
      } catch {
        // It has gone since it was listed, which its parent's watch reports.
        return [];
      }
    });
    for (const watcher of old) watcher.close();
  }

  dispose(): void {
    this.set([]);
    clearTimeout(this.timer);
  }

  private changed(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.onChange, SETTLE_MS).unref();
  }
}
