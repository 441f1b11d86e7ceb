// Takes edits back in the user's files, and brings them back again. The caller holds the book.
import { mkdirSync, rmdirSync } from "node:fs";
import { dirname } from "node:path";
import type { ErrorCode } from "../base/error-code.ts";
import { attempt, codeOf, messageOf, OutriggerError } from "../base/errors.ts";
import { noCopy } from "./blobs.ts";
import type { Book, Page } from "./book.ts";
import { assess } from "./describe.ts";
import {
  asItIs,
  editAt,
  type History,
  isWhole,
  type Run,
  type Switches,
  select,
  unfounded,
  withDependents,
} from "./history.ts";
import type { Entry, Undo } from "./journal.ts";
import { pace } from "./pace.ts";
import type { TrackedFile } from "./tracked-file.ts";
import { isDirect, missingFolders, readOnly } from "./workspace-files.ts";

/** A file that stays as it is, and why. */
export interface Left {
  path: string;
  code: ErrorCode;
  reason: string;
}

export interface UndoResult {
  /** For `Review.redo`. */
  id: number;
  restored: string[];
  left: Left[];
}

/** What a dialog has named, and the user has accepted. */
export interface Consent {
  /** Losing later changes to the same lines. */
  conflict?: boolean;
  /** Taking back changes that someone else may have made: in any file, or in those that the dialog was about. */
  uncertain?: boolean | readonly string[];
}

const LASTING = new Set<ErrorCode>(["conflict", "exists", "moved", "no-snapshot", "too-large"]);

const isWritable = (file: TrackedFile): boolean => file.version?.kind !== "file" || (file.version.mode & 0o222) !== 0;

/** Runs `step` on each entry's file. One file may stand in another's way, so failures are tried until none gives way. */
async function eachFile(
  book: Book,
  entries: readonly Entry[],
  step: (file: TrackedFile, entry: Entry) => Promise<void>,
  vacated: (path: string) => Promise<unknown>,
): Promise<Omit<UndoResult, "id">> {
  const restored: string[] = [];
  let left = new Map<number, Left>();
  for (let waiting = entries.map(({ id }) => id), before = Number.POSITIVE_INFINITY; waiting.length < before; ) {
    left = new Map();
    for (const id of waiting) {
      await pace();
      const entry = book.index.entries.get(id) as Entry;
      const { path } = entry;
      try {
        const { file, changed } = await book.update(
          path,
          "undo",
          () => book.look(entry),
          async ({ version }): Promise<Page> => {
            const page = await book.open(entry, version);
            const locked = !isWritable(page.file) && lockedByUser(page.file.history);
            await step(page.file, entry);
            if (locked && page.file.version && version && !page.file.version.bytes.equals(version.bytes))
              throw readOnly(path);
            return page;
          },
        );
        if (changed) restored.push(file.path);
        if (changed && (!file.version || file.path !== path)) await vacated(path);
      } catch (error) {
        left.set(id, { path, code: codeOf(error) ?? "failed", reason: messageOf(error) });
      }
    }
    [before, waiting] = [waiting.length, [...left.keys()]];
  }
  return { restored: [...new Set(restored)], left: [...left.values()] };
}

/** A folder that cannot be resolved is left alone, like one behind a link. */
const mayTouch = (folder: string): Promise<boolean> => isDirect(folder).catch(() => false);

/** Removes `start` and the folders above it, as far as they are empty and `allowed`. Resolves with those removed. */
async function removeEmpty(start: string, allowed: ReadonlySet<string>): Promise<string[]> {
  const removed: string[] = [];
  if (!allowed.has(start) || !(await mayTouch(start))) return removed;
  for (let folder = start; allowed.has(folder) && attempt(() => rmdirSync(folder) ?? true); folder = dirname(folder))
    removed.push(folder);
  return removed;
}

function lockedByUser(history: History): boolean {
  const on = asItIs(history);
  const id = history.edits.findLastIndex(({ mode }, index) => mode !== undefined && on(index));
  return id > 0 && editAt(history, id).call === undefined;
}

function refusal(path: string, file: TrackedFile, conflict: boolean, doubted: string[]): OutriggerError {
  const again = file.version ? "changed again in the same place" : "deleted since";
  const reasons = [
    conflict && `${path} was ${again}. Taking the agent's change back would lose that change.`,
    doubted.length > 0 &&
      `${path} changed while “${doubted[0]}” ran, but you or another program may have changed it. Taking it back would lose that work.`,
  ];
  return new OutriggerError(conflict ? "conflict" : "uncertain", reasons.filter(Boolean).join(" "));
}

/**
 * A file that a call made, the user wrote in and a call deleted is gone both with and without `picked`, and the user's
 * text with it. Returns that deletion, to be taken back first.
 */
function deletionOverUser({ history, version }: TrackedFile, picked: readonly number[]): number[] | undefined {
  const on = asItIs(history);
  const deletion = history.edits.findLastIndex((_, id) => on(id) && isWhole(history, id));
  if (version || !picked.includes(deletion)) return undefined;
  const off = withDependents(history, picked);
  const isUsers = ({ by, cut }: Run): boolean =>
    on(by) && off.has(by) && editAt(history, by).call === undefined && cut?.filter(on).join() === `${deletion}`;
  return history.runs.some(isUsers) ? [deletion] : undefined;
}

export interface UndoRequest {
  chatId: string;
  kind: Undo["kind"];
  entries: readonly Entry[];
  /** The edits to take back in one file. May reject, which leaves the file. */
  pick(file: TrackedFile, entry: Entry): number[] | Promise<number[]>;
  consent: Consent;
  /** Folders to remove if they end up empty, beside those that held a removed file. */
  folders?: readonly string[];
}

export async function undo(book: Book, request: UndoRequest): Promise<UndoResult> {
  const { chatId, kind, entries, pick, consent } = request;
  const record: Undo = { id: book.newId(), chatId, kind };
  book.append({ undos: [record] });
  const made = new Set([...book.index.calls.values()].flatMap(({ folders = [] }) => folders));
  const named = new Set(typeof consent.uncertain === "object" ? consent.uncertain : []);
  const [removed, restored]: [string[], string[]] = [[], []];
  const prune = async (folder: string): Promise<void> => void removed.push(...(await removeEmpty(folder, made)));
  const unearthed = new Map<number, Entry>();
  const step = async (file: TrackedFile, entry: Entry): Promise<void> => {
    const picked = await pick(file, entry);
    const deletion = kind === "rewind" ? deletionOverUser(file, picked) : undefined;
    if (deletion) unearthed.set(entry.id, entry);
    const { off, conflict, doubted } = await assess(file, deletion ?? picked, book.index.calls);
    if (
      (conflict && !consent.conflict) ||
      (doubted.length > 0 && !(consent.uncertain === true || named.has(entry.path)))
    )
      throw refusal(
        entry.path,
        file,
        conflict,
        doubted.map(({ title }) => title),
      );
    await file.switchEdits(off, record.id);
    if (file.version) restored.push(...missingFolders(file.path));
  };
  // Empty folders go first, since one may stand where a file comes back.
  for (const folder of (request.folders ?? []).toSorted((a, b) => b.length - a.length)) await prune(folder);
  const vacated = (path: string): Promise<void> => prune(dirname(path));
  const result = await eachFile(book, entries, step, vacated);
  // These are back now, and the rest of their edits meet the user's text like any other.
  const back = [...unearthed.values()].filter(({ path }) => !result.left.some((left) => left.path === path));
  result.left.push(...(await eachFile(book, back, step, vacated)).left);
  if (removed.length + restored.length > 0) attempt(() => book.append({ undos: [{ ...record, removed, restored }] }));
  return { id: record.id, ...result };
}

/** The switches with an undo's edits on again, and the edits that then have no footing. */
export function redone(history: History, id: number): { ids: number[]; on: Switches; clashes: Set<number> } {
  const ids = select(history, ({ undone }) => undone === id);
  const [back, now] = [new Set(ids), asItIs(history)];
  const on: Switches = (edit) => back.has(edit) || now(edit);
  return { ids, on, clashes: unfounded(history, on) };
}

export async function redo(book: Book, record: Undo): Promise<UndoResult> {
  const entries = [...book.index.entries.values()].filter(({ undos }) => undos.includes(record.id));
  const step = async (file: TrackedFile, { path, copies }: Entry): Promise<void> => {
    if (!copies) throw noCopy();
    const { ids, clashes } = redone(file.history, record.id);
    if (clashes.size > 0)
      throw new OutriggerError("conflict", `${path} was changed again in the same place since the ${record.kind}.`);
    await file.switchEdits(ids, undefined);
  };
  const restored = new Set(record.restored);
  const result = await eachFile(book, entries, step, (path) => removeEmpty(dirname(path), restored));
  for (const folder of record.removed ?? [])
    if (await mayTouch(folder)) attempt(() => mkdirSync(folder, { recursive: true }));
  // After a failure that can pass, such as a full disk, it stays the next to be undone.
  if (result.left.every(({ code }) => LASTING.has(code))) book.append({ undos: [{ ...record, spent: true }] });
  return { id: record.id, ...result };
}
