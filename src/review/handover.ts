// Brings changes into a book from elsewhere: the log of a chat that an earlier version stored, or a parent's book.
import { codeOf } from "../base/errors.ts";
import type { ChatEvent, EventOf } from "../protocol/events.ts";
import { type Book, isOpen, type Page } from "./book.ts";
import { contentOf, type Version } from "./content.ts";
import { asItIs, BY_HAND, editAt, isShown, regionsOf, select, withDependents } from "./history.ts";
import type { Call, Entry } from "./journal.ts";
import { diffLines } from "./line-diff.ts";
import type { Snapshots } from "./snapshots.ts";
import type { TrackedFile } from "./tracked-file.ts";
import { modeAt } from "./workspace-files.ts";

type FileEvent = EventOf<"file-change" | "file-review">;

/** Version 0.1.0 kept review in the log. Its events name no call. */
export const isOldChange = (event: ChatEvent): boolean => event.type === "file-change" && event.callId === undefined;

/** All that no longer differs from `baseline` was kept. */
async function keepUpTo(file: TrackedFile, baseline: Version): Promise<void> {
  const { history } = file;
  const left = await diffLines(await contentOf(baseline), file.content);
  for (const { edits, runs } of regionsOf(history, withDependents(history, select(history, isOpen)))) {
    const from = runs[0]?.line ?? 0;
    const to = runs.reduce((end, { run }) => end + (isShown(run, asItIs(history)) ? run.lines : 0), from);
    if (!left.some((rest) => rest.to <= to && from <= rest.to + rest.added))
      for (const id of edits) editAt(history, id).kept = true;
  }
}

async function replay(book: Book, snapshots: Snapshots, path: string, events: FileEvent[], calls: Map<number, Call>) {
  const mode = modeAt(path);
  const versionNamed = async (name: string | null): Promise<Version> =>
    name === null ? null : { kind: "file", mode, bytes: await snapshots.get(name) };
  let page: Page | undefined;
  let [open, lost]: [number[], number[]] = [[], []];
  for (const event of events) {
    const call = calls.get(event.seq)?.id;
    if (call !== undefined) open.push(call);
    try {
      if (event.type === "file-change") {
        const before = await versionNamed(event.before);
        page ??= await book.track(path, before);
        await page.file.advance(before);
        await page.file.advance(await versionNamed(event.after), call);
      } else if (page) {
        if (event.reviewed !== undefined) await page.file.advance(await versionNamed(event.reviewed));
        await keepUpTo(page.file, event.settled ? page.file.version : await versionNamed(event.baseline));
        if (event.settled) for (const edit of page.file.history.edits.filter(isOpen)) edit.kept = true;
      }
    } catch (error) {
      if (codeOf(error) !== "no-snapshot") throw error;
      page = undefined;
      lost = [...calls.values()]
        .filter(({ seq }) => events.some((one) => one.seq === seq && seq <= event.seq))
        .map(({ id }) => id);
    }
    if (event.type === "file-review" && event.settled) open = [];
  }
  if (page) return book.close({ ...page, entry: { ...page.entry, lost: lost.length > 0 ? lost : page.entry.lost } });
  return { id: book.newId(), path, open, lost, kept: [], undos: [], status: open.length > 0 ? "modified" : undefined };
}

/** The caller holds the book. */
export async function importLog(book: Book, snapshots: Snapshots, chatId: string, log: readonly ChatEvent[]) {
  if (book.index.imported.has(chatId)) return;
  const calls = new Map<number, Call>();
  const byPath = new Map<string, FileEvent[]>();
  for (const event of log) {
    if (event.type !== "file-change" && event.type !== "file-review") continue;
    const { path, seq } = event;
    if (isOldChange(event)) {
      calls.set(seq, { id: book.newId(), chatId, callId: "", title: "Edit", certain: true, seq, files: 1 });
      byPath.set(path, byPath.get(path) ?? []);
    }
    if (event.type === "file-review" || calls.has(seq)) byPath.get(path)?.push(event);
  }
  const entries: Entry[] = [];
  for (const [path, events] of byPath) entries.push((await replay(book, snapshots, path, events, calls)) as Entry);
  book.append({ calls: [...calls.values()], entries, imported: [chatId] });
}

/** Moves the changes of a side chat that has become a chat of its own. The caller holds both books; `to` is empty. */
export async function handOver(from: Book, to: Book, chatId: string): Promise<void> {
  const own = <T extends { chatId: string }>(all: Map<number, T>): T[] =>
    [...all.values()].filter((one) => one.chatId === chatId);
  const [calls, undos] = [own(from.index.calls), own(from.index.undos)];
  const ids = new Set([...calls, ...undos].map(({ id }) => id));
  const [given, left]: [Entry[], Entry[]] = [[], []];
  for (const entry of [...from.index.entries.values()]) {
    if (![...entry.open, ...entry.kept, ...entry.undos].some((id) => ids.has(id))) continue;
    for (const [book, entries] of [[to, given] as const, [from, left] as const]) {
      const stays = (id: number): boolean => ids.has(id) === (book === to);
      const page = await from
        .open(entry)
        .catch((error) => (codeOf(error) === "no-snapshot" ? undefined : Promise.reject(error)));
      for (const edit of page?.file.history.edits ?? []) {
        if (edit.call !== undefined && !stays(edit.call)) edit.call = undefined;
        if (edit.undone !== undefined && !stays(edit.undone)) edit.undone = BY_HAND;
      }
      const [open, kept, lost] = [entry.open.filter(stays), entry.kept.filter(stays), entry.lost?.filter(stays)];
      entries.push(
        page ? await book.close({ ...page, entry: { ...entry, lost } }) : { ...entry, open, kept, lost, undos: [] },
      );
    }
  }
  to.append({ calls, undos, entries: given, imported: [chatId] });
  if (left.length > 0) from.append({ entries: left });
}
