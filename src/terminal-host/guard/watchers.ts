import { type FSWatcher, watch } from "node:fs";
import { attempt } from "../../base/errors.ts";
import { entryAt } from "../../disk/git-layout.ts";

/** The system's watches are shared with the editor. Other folders are looked at on the guard's beat. */
const MAX_WATCHED = 256;

/** Watches a changing set of folders, each without its subfolders. */
export class FolderWatchers {
  private readonly watching = new Map<string, { watcher?: FSWatcher; identity: string }>();

  constructor(private readonly changed: (folder: string, name: string, renamed: boolean) => void) {}

  /** Returns whether one is new, and so may have changed unseen. */
  set(folders: Iterable<string>): boolean {
    const wanted = new Map<string, string>();
    for (const folder of folders) {
      const entry = wanted.size < MAX_WATCHED ? entryAt(folder) : undefined;
      if (entry?.isDirectory()) wanted.set(folder, `${entry.ino}:${entry.birthtimeMs}`);
    }
    for (const [folder, { watcher, identity }] of this.watching) {
      if (wanted.get(folder) === identity) continue;
      watcher?.close();
      this.watching.delete(folder);
    }
    const added = [...wanted].filter(([folder]) => !this.watching.has(folder));
    for (const [folder, identity] of added) {
      const watcher = attempt(() =>
        watch(folder, (event, name) => this.changed(folder, name ?? "", event === "rename")),
      );
      // The beat covers a folder whose watch has failed.
      watcher?.on("error", () => {});
      this.watching.set(folder, { watcher, identity });
    }
    return added.length > 0;
  }
}
