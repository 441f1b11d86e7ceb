// Keeping, reverting and undoing the agent's changes. It works from snapshots alone, and never runs git.
import type { ErrorCode } from "../base/error-code.ts";
import { OutriggerError } from "../base/errors.ts";
import type { ChatEvent, EventBody } from "../protocol/events.ts";
import { allSteps, openSteps, type Step } from "./changes.ts";
import { UTF8 } from "./encoding.ts";
import { applyHunks, type Hunk, hunksOf, merge } from "./hunks.ts";
import { toLf, withEndingsOf } from "./line-endings.ts";
import { hashOf, type Snapshots } from "./snapshots.ts";
import { sameBytes, type WorkspaceFiles } from "./workspace-files.ts";

export interface ReviewedChat {
  events(): readonly ChatEvent[];
  record(event: EventBody): void;
}

export interface ChangedFile {
  path: string;
  status: "added" | "modified" | "deleted";
  /** The agent's changes only: the user's own edits are on both sides. */
  hunks: ReviewHunk[];
  /** Someone else changed lines that the agent had changed, so a revert would take that back too. */
  conflict: boolean;
}

export interface ReviewHunk extends Hunk {
  /** Changes with its place or its content, so that a click on an outdated view is refused. */
  id: string;
}

export interface UndoResult {
  restored: string[];
  conflicts: string[];
}

interface TakenBack {
  bytes: Buffer | null;
  clean: boolean;
}

const refuse = (code: ErrorCode, message: string): never => {
  throw new OutriggerError(code, message);
};

export class Review {
  constructor(
    private readonly files: WorkspaceFiles,
    private readonly snapshots: Snapshots,
  ) {}

  /** The paths that may have changes to review, without reading any file. */
  paths(chat: ReviewedChat): string[] {
    return [...openSteps(chat.events()).keys()];
  }

  /** `undefined` when nothing of the agent's is left in the file. */
  async describe(chat: ReviewedChat, path: string): Promise<ChangedFile | undefined> {
    const steps = openSteps(chat.events()).get(path);
    if (!steps) return undefined;
    const { bytes: current } = await this.files.read(path);
    const { bytes, clean } = await this.takeBack(path, steps, current);
    if (sameBytes(bytes, current)) return undefined;
    const original = await this.textOf(path, bytes);
    const status = bytes === null ? "added" : current === null ? "deleted" : "modified";
    return { path, status, hunks: reviewHunks(original, await this.textOf(path, current)), conflict: !clean };
  }

  /** The file as it is now, without the changes that are still open. */
  original(chat: ReviewedChat, path: string): Promise<string> {
    return this.textWithout(path, openSteps(chat.events()).get(path));
  }

  /** Accepts one hunk, or the whole file. */
  async keep(chat: ReviewedChat, path: string, hunkId?: string): Promise<void> {
    const steps = this.stepsOf(chat, path);
    if (hunkId === undefined) {
      // Needs no snapshot, so it also clears a file whose copies are gone.
      return chat.record({ type: "file-review", path, baseline: steps.at(-1)?.after ?? null, settled: true });
    }
    const { bytes: current } = await this.files.read(path);
    const { bytes: original } = await this.takeBack(path, steps, current);
    const baseline = await this.withHunks(path, original, current, hunkId, "only");
    await this.record(chat, path, baseline, current);
  }

  /** Takes back one hunk, or the whole file. A whole file in conflict rejects with code `conflict`, unless forced. */
  async revert(chat: ReviewedChat, path: string, options: { hunkId?: string; force?: boolean } = {}): Promise<void> {
    const steps = this.stepsOf(chat, path);
    let original: Buffer | null = null;
    const { after } = await this.files.update(path, async ({ bytes: current }) => {
      const { bytes, clean } = await this.takeBack(path, steps, current);
      original = bytes;
      if (options.hunkId !== undefined) return this.withHunks(path, bytes, current, options.hunkId, "others");
      if (clean || options.force) return bytes;
      return refuse("conflict", `${path} was changed again in the same place. A revert would lose that change.`);
    });
    await this.record(chat, path, options.hunkId === undefined ? after : original, after);
  }

  /** A file that cannot be taken back cleanly is left whole. */
  async undo(events: readonly ChatEvent[]): Promise<UndoResult> {
    const result: UndoResult = { restored: [], conflicts: [] };
    for (const [path, steps] of allSteps(events)) {
      const undoing = this.files.update(path, async ({ bytes: current }) => {
        const { bytes, clean } = await this.takeBack(path, steps, current);
        return clean ? bytes : refuse("conflict", path);
      });
      const list = await undoing.then(
        () => result.restored,
        () => result.conflicts,
      );
      list.push(path);
    }
    return result;
  }

  /** The file as an undo would leave it if the agent's earlier text won every conflict. */
  undonePreview(events: readonly ChatEvent[], path: string): Promise<string> {
    return this.textWithout(path, allSteps(events).get(path));
  }

  private async textWithout(path: string, steps: readonly Step[] = []): Promise<string> {
    const { bytes: current } = await this.files.read(path);
    return this.textOf(path, (await this.takeBack(path, steps, current)).bytes);
  }

  private stepsOf(chat: ReviewedChat, path: string): Step[] {
    return openSteps(chat.events()).get(path) ?? refuse("not-found", `The chat has no changes to review in ${path}.`);
  }

  private async record(
    chat: ReviewedChat,
    path: string,
    original: Buffer | null,
    current: Buffer | null,
  ): Promise<void> {
    const [baseline, reviewed] = [await this.snapshots.put(original), await this.snapshots.put(current)];
    chat.record({ type: "file-review", path, baseline, reviewed, settled: baseline === reviewed });
  }

  private async textOf(path: string, bytes: Buffer | null): Promise<string> {
    return bytes ? ((await this.files.decode(path, bytes))?.text ?? "(binary file)\n") : "";
  }

  /** `original` with only this hunk of the way to `current`, or with all the others. */
  private async withHunks(
    path: string,
    original: Buffer | null,
    current: Buffer | null,
    id: string,
    which: "only" | "others",
  ): Promise<Buffer | null> {
    const before = await this.textOf(path, original);
    const hunks = reviewHunks(before, await this.textOf(path, current));
    if (!hunks.some((hunk) => hunk.id === id)) refuse("stale", "That change is no longer as it was shown. Look again.");
    if (hunks.length === 1) return which === "only" ? current : original;
    const chosen = hunks.filter((hunk) => (hunk.id === id) === (which === "only"));
    const { encoding = UTF8 } = (current && (await this.files.decode(path, current))) ?? {};
    return encoding.encode(applyHunks(before, chosen));
  }

  /** `current` without the steps. Where a step collides with a later edit, the step's earlier text wins. */
  private async takeBack(path: string, steps: readonly Step[], current: Buffer | null): Promise<TakenBack> {
    let state: TakenBack = { bytes: current, clean: true };
    if (steps.length > 1 && sameBytes(current, await this.snapshots.get(steps[0]?.before ?? null))) return state;
    for (const step of steps.toReversed()) {
      const [before, after] = [await this.snapshots.get(step.before), await this.snapshots.get(step.after)];
      const { bytes, clean } = await this.takeBackOne(path, before, after, state.bytes);
      state = { bytes, clean: clean && state.clean };
    }
    return state;
  }

  private async takeBackOne(
    path: string,
    before: Buffer | null,
    after: Buffer | null,
    now: Buffer | null,
  ): Promise<TakenBack> {
    if (sameBytes(now, after) || sameBytes(now, before)) return { bytes: before, clean: true };
    const [ours, base, theirs] = await Promise.all(
      [before, after, now].map((bytes) => bytes && this.files.decode(path, bytes)),
    );
    if (!ours || !base || !theirs) return { bytes: before, clean: false };
    let { text, clean } = merge(base.text, ours.text, theirs.text);
    if (!clean) {
      // An editor or git may have changed every line ending since.
      const loose = merge(toLf(base.text), toLf(ours.text), toLf(theirs.text));
      [text, clean] = [withEndingsOf(theirs.text, loose.text), loose.clean];
    }
    return { bytes: await theirs.encoding.encode(text), clean };
  }
}

function reviewHunks(original: string, current: string): ReviewHunk[] {
  return hunksOf(original, current).map((hunk) => {
    const content = hashOf(Buffer.from(JSON.stringify([hunk.removed, hunk.added])));
    return { ...hunk, id: `${hunk.newLine}-${content.slice(0, 12)}` };
  });
}
