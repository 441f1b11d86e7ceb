// What the user has written in a chat's view and not sent. The editor saves a view's own state only every few seconds.
import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { lazy, serial } from "../base/async.ts";
import { attempt, logFailure } from "../base/errors.ts";
import { writeAtomic } from "../disk/files.ts";
import { type Draft, draftSchema } from "../protocol/view.ts";
import { parseLine } from "./log-lines.ts";
import { deleteOlderThan, isChatId } from "./store.ts";

const VERSION = 1;
/** In memory a draft outlives its chat, for a side chat that is closed and reopened. */
const MAX_IN_MEMORY = 100;
const LIFETIME_MS = 90 * 24 * 3_600_000;

/** A folder of `<chat id>.json`. An emptied draft stays, so that a view's older state cannot bring a sent prompt back. */
export class Drafts {
  private readonly known = new Map<string, Draft>();
  private readonly unsaved = new Set<string>();
  private readonly inOrder = serial();
  private readonly sweep = lazy(() =>
    deleteOlderThan(this.folder, LIFETIME_MS).catch(logFailure("Old drafts were not removed")),
  );

  constructor(private readonly folder: string) {}

  read(id: string): Draft | undefined {
    if (this.known.has(id) || !isChatId(id)) return this.known.get(id);
    const stored = parseLine(attempt(() => readFileSync(this.pathOf(id), "utf8")) ?? "");
    return stored?.version === VERSION ? draftSchema.safeParse(stored).data : undefined;
  }

  /** Keys that arrive during a write share the next one. */
  keep(id: string, draft: Draft): void {
    if (!isChatId(id) || (!draft.text && !draft.finding && !this.read(id))) return;
    this.known.delete(id);
    this.known.set(id, draft);
    for (const oldest of this.known.keys()) if (this.known.size > MAX_IN_MEMORY) this.known.delete(oldest);
    if (this.unsaved.has(id)) return;
    this.unsaved.add(id);
    this.inOrder(async () => {
      this.unsaved.delete(id);
      await writeAtomic(this.pathOf(id), JSON.stringify({ version: VERSION, ...(this.known.get(id) ?? draft) }));
      void this.sweep();
    }).catch(logFailure("A draft was not saved"));
  }

  async deleteFile(id: string): Promise<void> {
    if (isChatId(id)) await this.inOrder(() => rm(this.pathOf(id), { force: true }));
  }

  /** Resolves once all is written. */
  flush(): Promise<void> {
    return this.inOrder(async () => {});
  }

  private pathOf(id: string): string {
    return join(this.folder, `${id}.json`);
  }
}
