import { codeOf } from "../base/errors.ts";
import type { Book } from "./book.ts";
import { ENTRIES_A_LINE, type Entry } from "./journal.ts";
import { pace } from "./pace.ts";

/** Says which calls are meant, by their numbers. */
export type Calls = (id: number | undefined) => boolean;

async function marked(book: Book, entry: Entry, calls: Calls, kept: boolean): Promise<Entry> {
  await pace();
  try {
    const page = await book.open(entry);
    for (const edit of page.file.history.edits)
      if (edit.undone === undefined && calls(edit.call)) edit.kept = kept || undefined;
    return { ...(await book.close(page)), identity: entry.identity };
  } catch (error) {
    if (codeOf(error) !== "no-snapshot") throw error;
    const moving = [...new Set([...entry.open, ...entry.kept])].filter(calls);
    const side = (ids: number[], gains: boolean) => [...ids.filter((id) => !calls(id)), ...(gains ? moving : [])];
    return {
      ...entry,
      open: side(entry.open, !kept),
      kept: side(entry.kept, kept),
      status: entry.status ?? "modified",
    };
  }
}

/** Marks the calls' edits as kept, or as awaiting review, also in a file whose copies are gone. The caller holds the book. */
export async function markKept(book: Book, entries: readonly Entry[], calls: Calls, kept = true): Promise<void> {
  for (let at = 0; at < entries.length; at += ENTRIES_A_LINE) {
    const batch: Entry[] = [];
    for (const entry of entries.slice(at, at + ENTRIES_A_LINE)) batch.push(await marked(book, entry, calls, kept));
    book.append({ entries: batch });
  }
}
