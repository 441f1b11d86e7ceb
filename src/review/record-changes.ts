// Enters what a command, plugin or server was found to have changed.
import { messageOf } from "../base/errors.ts";
import type { Book, Page } from "./book.ts";
import { sameVersion, type Version } from "./content.ts";
import { type Call, ENTRIES_A_LINE, type Entry } from "./journal.ts";
import { MAX_CHAT_BYTES } from "./limits.ts";
import { pace } from "./pace.ts";
import {
  type FileVersion,
  type FoundChange,
  MAX_COVERED_FILE_BYTES,
  MAX_COVERED_FILES,
  type Recorded,
  type RecordedChange,
} from "./recorder.ts";
import { findRenames, sizeOf } from "./renames.ts";

const MAX_NAMED_NOT_COVERED = 100;
const MAX_BATCH_BYTES = 16 * 1024 * 1024;

export interface Finding {
  call: Pick<Call, "chatId" | "callId" | "title" | "certain" | "seq" | "folders">;
  changes: readonly FoundChange[];
  /** When the sides before were true, and when those after were. */
  since: number;
  until: number;
}

type Move = FoundChange & { from?: string };

const load = async (found?: FileVersion): Promise<Version> =>
  found ? { kind: found.kind, mode: found.mode & 0o7777, bytes: await found.read() } : null;

/** Makes one change of each rename, unless the new place has a history of its own. */
async function joinRenames(book: Book, { changes, since }: Finding): Promise<Move[]> {
  const { index, shelf } = book;
  const renames = await findRenames(changes, (from, to) => {
    const own = index.at(from) ?? followed(book, from, to);
    return (
      index.everAt(to).every((entry) => entry === own) && ![from, to].some((path) => shelf.writes.touched(path, since))
    );
  });
  const sources = new Set(renames.values());
  return changes.flatMap((change) => {
    const source = renames.get(change);
    return source ? { ...change, before: source.before, from: source.path } : sources.has(change) ? [] : change;
  });
}

/** The entry of a file that was seen to move while the call still ran, and was taken for moved by the user. */
function followed(book: Book, from: string, to: string): Entry | undefined {
  const entry = book.index.at(to);
  return entry?.former?.includes(from) ? entry : undefined;
}

async function enter(book: Book, { path, from }: Move, before: Version, after: Version, call: number): Promise<Page> {
  const early = from !== undefined && !book.index.at(from) && followed(book, from, path);
  const page = await book.track(early ? path : (from ?? path), before);
  const last = page.file.history.edits.findLast((edit, id) => id > 0 && edit.path === path);
  if (early && last) last.call ??= call;
  else if (from !== undefined) page.file.move(path, call);
  await page.file.advance(after, call);
  return page;
}

function whyNot(book: Book, change: FoundChange, count: number): string | undefined {
  if (sizeOf(change) > MAX_COVERED_FILE_BYTES) return `it is larger than ${MAX_COVERED_FILE_BYTES >> 20} MiB`;
  if (count >= MAX_COVERED_FILES) return `the call changed more than ${MAX_COVERED_FILES.toLocaleString("en")} files`;
  if (book.index.bytes + book.blobs.written + sizeOf(change) > MAX_CHAT_BYTES)
    return `this chat's copies would pass ${MAX_CHAT_BYTES / 2 ** 30} GiB`;
  return undefined;
}

/** The caller holds the book. `result` grows as entries are stored, so that it is true also when this rejects. */
export async function recordChanges(book: Book, finding: Finding, result: Recorded): Promise<void> {
  const { writes } = book.shelf;
  await writes.catchUp();
  const call: Call = { ...finding.call, id: book.newId(), files: 0 };
  const doubtful: Call = { ...call, id: book.newId(), certain: false, folders: undefined };
  let batch: { entry: Entry; change: RecordedChange; after: Version }[] = [];
  const flush = async (): Promise<void> => {
    const calls = doubtful.files > 0 ? [{ ...call }, { ...doubtful }] : [{ ...call }];
    book.append({ calls, entries: batch.map(({ entry }) => entry) });
    result.changes.push(...batch.map(({ change }) => change));
    // Only now: after a kill the same changes are found again, and a note would pass them off as already entered.
    for (const { change, after } of batch) {
      await writes.note(change.path, "done", after, finding.until);
      if (change.from !== undefined) await writes.note(change.from, "done", null, finding.until);
    }
    batch = [];
  };

  // What was there before may be the user's only copy, so it comes first when a limit is near.
  const moves = (await joinRenames(book, finding)).sort((a, b) => Number(!a.before) - Number(!b.before));
  for (const move of moves) {
    const { path, from, ignored } = move;
    await pace();
    const reason = whyNot(book, move, call.files + doubtful.files);
    try {
      if (reason) throw new Error(reason);
      const after = await load(move.after);
      const share = await writes.shareOf(path, await load(move.before), after, finding.since);
      if (!share || (from === undefined && sameVersion(share.before, after))) continue;
      const author = share.certain || !call.certain ? call : doubtful;
      const page = await enter(book, move, share.before, after, author.id);
      const entry = await book.close({ ...page, entry: { ...page.entry, ignored: ignored || undefined } });
      const status = from !== undefined ? "renamed" : !share.before ? "added" : !after ? "deleted" : "modified";
      batch.push({ entry, after, change: { path, status, ignored, ...(from !== undefined && { from }) } });
      author.files++;
    } catch (error) {
      for (const place of from === undefined ? [path] : [from, path])
        result.notCovered.push({ path: place, reason: reason ?? `it could not be copied: ${messageOf(error)}` });
    }
    const held = batch.reduce((sum, { after }) => sum + (after?.bytes.length ?? 0), 0);
    if (batch.length === ENTRIES_A_LINE || held > MAX_BATCH_BYTES) await flush();
  }
  const { notCovered } = result;
  if (notCovered.length > 0)
    call.notCovered = { first: notCovered.slice(0, MAX_NAMED_NOT_COVERED), count: notCovered.length };
  if (batch.length > 0 || call.notCovered || call.folders) await flush();
}
