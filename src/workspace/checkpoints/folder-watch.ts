// Tells which names may have changed, so that not every file has to be looked at. Only inotify is trusted with that,
// because it queues an event before the write returns. Elsewhere, and on disks that others write too, nothing is watched.
import { type FSWatcher, readFileSync, statfsSync, watch } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { attempt } from "../../base/errors.ts";

/** ext2 to 4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs. */
const LOCAL_DISKS = new Set([
  0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e,
]);

const kernelLimit = (name: string): number =>
  attempt(() => Number(readFileSync(`/proc/sys/fs/inotify/${name}`, "utf8"))) ?? 0;

/** Needs an event loop of its own, since all watchers of one loop share a queue in the kernel. */
export class FolderWatch {
  private readonly localDevices = new Map<number, boolean>();
  private readonly queueLength = kernelLimit("max_queued_events");
  private readonly open = new Set<FSWatcher>();
  private readonly retired: FSWatcher[] = [];
  private burst = 0;
  private lost = false;

  /** By default a quarter of what the user may have: the editor and their own tools need the rest. */
  constructor(private readonly maxWatches = kernelLimit("max_user_watches") / 4) {}

  /** `undefined` when the folder cannot be watched, and so has to be listed each time. */
  add(path: string, device: number, onName: (name: string) => void): FSWatcher | undefined {
    if (this.open.size >= this.maxWatches || !this.isLocal(path, device)) return undefined;
    const watcher = attempt(() =>
      watch(path, (_, name) => {
        this.count();
        if (name) onName(name);
        else this.lost = true;
      }),
    );
    if (watcher) this.open.add(watcher.on("error", this.onError));
    return watcher;
  }

  /** It is closed only when the queue is empty, or its events would fill the queue uncounted. */
  remove(watcher: FSWatcher | undefined): void {
    if (watcher && this.open.delete(watcher)) this.retired.push(watcher);
  }

  /** Delivers the events of all writes that were done by now. */
  async drain(): Promise<void> {
    // Between two turns the loop polls, and reads the queue to its end.
    await nextTurn();
    await nextTurn();
  }

  /** Drains, and is false when events since the last call may be lost. */
  async catchUp(): Promise<boolean> {
    await this.drain();
    const whole = !this.lost;
    this.lost = false;
    // The kernel confirms the end of a watch with an event. So as not to overflow it, they go in parts.
    while (this.retired.length > 0) {
      for (const watcher of this.retired.splice(0, Math.max(1, this.queueLength / 4))) watcher.close();
      await nextTurn();
    }
    return whole;
  }

  private readonly onError = (): void => {
    this.lost = true;
  };

  /** Node drops the kernel's notice of an overflow. But a full queue is read in one turn, so its length shows it. */
  private count(): void {
    if (this.burst === 0) setImmediate(() => (this.burst = 0));
    this.burst++;
    if (this.burst >= this.queueLength / 2) this.lost = true;
  }

  private isLocal(path: string, device: number): boolean {
    let local = this.localDevices.get(device);
    if (local === undefined) {
      local = this.queueLength > 0 && LOCAL_DISKS.has((attempt(() => statfsSync(path).type) ?? 0) >>> 0);
      this.localDevices.set(device, local);
    }
    return local;
  }
}
