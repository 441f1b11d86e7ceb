// What file tools, undos, calls and the editor wrote lately, in any window. A command that ran meanwhile did not.
import { appendFileSync, mkdirSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod";
import { serial } from "../base/async.ts";
import { attempt } from "../base/errors.ts";
import { unlessMissing } from "../disk/files.ts";
import { hashOf } from "./blobs.ts";
import type { Version } from "./content.ts";
import { pace } from "./pace.ts";
import { readFrom, wholeLines } from "./tail.ts";

const DAY_MS = 86_400_000;
/** Past this, a command that changes a file after such a write counts as its uncertain author. */
const MAX_HELD_BYTES = 32 * 1024 * 1024;
const MAX_HELD_FILES = 1_000;
/** A save that has begun may land this much later, behind a slow formatter. */
const MAX_SAVE_MS = 30_000;

const noteSchema = z.object({
  path: z.string(),
  time: z.number(),
  /** `begun` may still fail. `gone` and `arrived` hold for all below `path` too. */
  step: z.enum(["begun", "done", "gone", "arrived"]),
  /** `null` is no file. */
  hash: z.string().nullable().optional(),
  mode: z.int().optional(),
});
type Note = z.infer<typeof noteSchema>;

/** The step of a file that is left for a call, once other writes are taken out. */
export interface Share {
  before: Version;
  certain: boolean;
}

const dayOf = (time: number): number => Math.floor(time / DAY_MS);

export class KnownWrites {
  private readonly notes = new Map<string, Partial<Record<Note["step"], Note>>>();
  private readonly offsets = new Map<number, number>();
  /** By hash, oldest first. */
  private readonly held = new Map<string, NonNullable<Version>>();
  private heldBytes = 0;
  private readonly inOrder = serial();

  constructor(private readonly folder: string) {}

  note(path: string, step: Note["step"], version: Version, time = Date.now()): Promise<void> {
    return this.expect(async () => ({ path, step, version, time }));
  }

  /** Notes a write whose details are on their way. Readers in this window wait for them. Never rejects. */
  expect(details: () => Promise<Pick<Note, "path" | "step" | "time"> & { version?: Version }>): Promise<void> {
    return this.inOrder(async () => {
      const { path, step, time, version: known } = await details();
      const hash = known && (await hashOf(known.bytes));
      if (known && hash && step === "done") this.hold(hash, known);
      const note: Note = { path, time, step, hash, mode: known?.kind === "file" ? known.mode : undefined };
      this.take(note);
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      // The leading newline ends what a killed window left unfinished.
      appendFileSync(this.fileOf(dayOf(Date.now())), `\n${JSON.stringify(note)}\n`, { mode: 0o600 });
    }).catch(() => {
      // Only other windows miss it, and they cannot record anything in this store either.
    });
  }

  catchUp(): Promise<void> {
    return this.inOrder(async () => {
      const today = dayOf(Date.now());
      if (!this.offsets.has(today)) this.forgetBefore(today - 1);
      for (const day of [today - 1, today]) await this.readDay(day);
    });
  }

  touched(path: string, since: number): boolean {
    return Object.keys(this.notesOn(path, since)).length > 0;
  }

  /** `undefined` when the whole change is another's. Catch up first. */
  async shareOf(path: string, before: Version, after: Version, since: number): Promise<Share | undefined> {
    const { begun, done, gone, arrived } = this.notesOn(path, since);
    if ((gone && !after) || (arrived && !before && !done)) return undefined;
    const is = async (note: Note | undefined, version: Version): Promise<boolean> =>
      note?.hash === (version && (await hashOf(version.bytes))) && (note.mode ?? version?.mode) === version?.mode;
    const underWay = begun && (!done || begun.time > done.time) ? begun : undefined;
    if ((await is(underWay, after)) || (await is(done, after))) return undefined;
    const certain = !underWay && !gone && !arrived;
    if (!done || (await is(done, before))) return { before, certain };
    const sameBytes = after && done.hash === (await hashOf(after.bytes));
    const written = sameBytes ? after : done.hash ? this.held.get(done.hash) : null;
    if (written === undefined) return { before, certain: false };
    return { before: written && { ...written, mode: done.mode ?? written.mode }, certain };
  }

  /** Deletes the files of days that nobody reads any more. */
  async prune(): Promise<void> {
    for (const name of (await unlessMissing(readdir(this.folder))) ?? [])
      if (Number.parseInt(name, 10) < dayOf(Date.now()) - 1) await rm(join(this.folder, name), { force: true });
  }

  private notesOn(path: string, since: number): Partial<Record<Note["step"], Note>> {
    const all = Object.values(this.notes.get(path) ?? {});
    for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
      const { gone, arrived } = this.notes.get(folder) ?? {};
      all.push(...[gone, arrived].filter((note) => note !== undefined));
    }
    const lastDone = this.notes.get(path)?.done?.time ?? 0;
    const counts = ({ step, time }: Note): boolean =>
      time >= (step === "begun" && time > lastDone ? since - MAX_SAVE_MS : since);
    return Object.fromEntries(all.filter(counts).map((note) => [note.step, note]));
  }

  private take(note: Note): void {
    const known = this.notes.get(note.path) ?? {};
    if ((known[note.step]?.time ?? 0) <= note.time) this.notes.set(note.path, { ...known, [note.step]: note });
  }

  private hold(hash: string, version: NonNullable<Version>): void {
    if (this.held.has(hash) || version.bytes.length > MAX_HELD_BYTES) return;
    this.held.set(hash, version);
    this.heldBytes += version.bytes.length;
    for (const [oldest, { bytes }] of this.held) {
      if (this.heldBytes <= MAX_HELD_BYTES && this.held.size <= MAX_HELD_FILES) break;
      this.held.delete(oldest);
      this.heldBytes -= bytes.length;
    }
  }

  private forgetBefore(day: number): void {
    for (const [path, steps] of this.notes)
      if (Object.values(steps).every(({ time }) => dayOf(time) < day)) this.notes.delete(path);
    for (const known of this.offsets.keys()) if (known < day) this.offsets.delete(known);
  }

  private async readDay(day: number): Promise<void> {
    let offset = this.offsets.get(day) ?? 0;
    for (const line of wholeLines(readFrom(this.fileOf(day), offset))) {
      const note = line.length > 1 && attempt(() => noteSchema.parse(JSON.parse(`${line}`)));
      if (note) this.take(note);
      offset += line.length;
      await pace();
    }
    this.offsets.set(day, offset);
  }

  private fileOf(day: number): string {
    return join(this.folder, `${day}.jsonl`);
  }
}
