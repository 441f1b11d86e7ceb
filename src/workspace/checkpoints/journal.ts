// The checkpoint on disk, so that a command which outlives its window can still be undone. Lines of JSON: folders, of
// which the last line counts, and after each batch of them a line that makes the batch valid.
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as z from "zod/mini";
import { attempt } from "../../base/errors.ts";
import { COPIED, type Contents } from "./contents.ts";
import { type Content, type Entry, type Folder, newFolder } from "./entry.ts";
import type { GitObjects } from "./git-objects.ts";
import type { CallId } from "./messages.ts";
import type { Tree } from "./tree.ts";

/** It is written anew when it has doubled and grown by this much. */
const SLACK_BYTES = 4 * 1024 * 1024;
const WRITE_CHARS = 256 * 1024;

const id = z.string().check(z.regex(/^([\da-f]{40}|[\da-f]{64})$/));
/** A repository by its number; "copy"; a blob whose lines end in CRLF; or no content, with what tells a change. */
const place = z.union([
  z.number(),
  z.literal("copy"),
  z.object({ repository: z.number(), lfId: id }),
  z.object({ mtimeMs: z.number(), reason: z.optional(z.string()) }),
]);
const file = z.tuple([z.string(), z.number(), z.number(), z.nullable(id), z.number(), place]);
const folderLine = z.object({ folder: z.string(), files: z.optional(z.array(file)), skipped: z.array(z.string()) });
const endLine = z.object({
  timeMs: z.number(),
  roots: z.array(z.string()),
  repositories: z.array(z.object({ path: z.string(), algorithm: z.enum(["sha1", "sha256"]) })),
  running: z.array(z.object({ chatId: z.string(), callId: z.string(), title: z.string() })),
});
const line = z.union([folderLine, endLine]);
type StoredFile = z.infer<typeof file>;
type End = z.infer<typeof endLine>;

export class Journal {
  private generation = 0;
  private bytes = 0;
  private wholeBytes = 0;
  /** The file ends in a whole batch, and has all batches before it. */
  private sound = false;
  private readonly repositories: GitObjects[] = [];

  constructor(private readonly folder: string) {}

  append(tree: Tree, altered: Iterable<Folder>, timeMs: number, running: CallId[]): void {
    const anew = !this.sound || this.bytes > 2 * this.wholeBytes + SLACK_BYTES;
    this.sound = false;
    if (anew) {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      this.generation++;
      this.bytes = 0;
    }
    let text = "";
    const flush = (): void => {
      appendFileSync(this.pathOf(this.generation), text, { mode: 0o600 });
      this.bytes += text.length;
      text = "";
    };
    // A folder that is gone may have a successor of the same path.
    const goneFirst = (a: Folder, b: Folder): number => Number(b.gone ?? false) - Number(a.gone ?? false);
    for (const folder of anew ? tree.folders() : [...altered].sort(goneFirst)) {
      const files = folder.gone ? undefined : Array.from(folder.files, ([name, entry]) => this.store(name, entry));
      text += `${JSON.stringify({ folder: folder.path, files, skipped: [...folder.skipped] })}\n`;
      if (text.length > WRITE_CHARS) flush();
    }
    const repositories = this.repositories.map(({ source }) => source);
    text += `${JSON.stringify({ timeMs, roots: [...tree.roots.keys()], repositories, running } satisfies End)}\n`;
    flush();
    this.sound = true;
    if (!anew) return;
    this.wholeBytes = this.bytes;
    for (const old of this.generations()) if (old !== this.generation) rmSync(this.pathOf(old));
  }

  /** Fills an empty tree with the last whole checkpoint, if calls were running at that time. */
  restore(tree: Tree, contents: Contents): End | undefined {
    const generations = this.generations();
    this.generation = generations[0] ?? 0;
    for (const generation of generations) {
      const { folders, end } = this.read(generation);
      if (!end) continue;
      if (end.running.length === 0) return undefined;
      const stores = end.repositories.map((source) => contents.objectsIn(source));
      const made = new Map<string, Folder>();
      for (const { folder: path, files, skipped } of [...folders.values()].sort(
        (a, b) => a.folder.length - b.folder.length,
      )) {
        const parent = end.roots.includes(path) ? undefined : made.get(dirname(path));
        if (!files || (!parent && !end.roots.includes(path))) continue;
        const folder = newFolder(path, parent);
        made.set(path, folder);
        if (parent) parent.folders.set(basename(path), folder);
        else tree.roots.set(path, folder);
        for (const name of skipped) folder.skipped.add(name);
        for (const stored of files) folder.files.set(stored[0], revive(stored, stores, contents));
        tree.files += files.length;
      }
      return end;
    }
    return undefined;
  }

  private read(generation: number): { folders: Map<string, z.infer<typeof folderLine>>; end: End | undefined } {
    const folders = new Map<string, z.infer<typeof folderLine>>();
    let batch: z.infer<typeof folderLine>[] = [];
    let end: End | undefined;
    for (const text of readFileSync(this.pathOf(generation), "utf8").split("\n")) {
      const value = attempt(() => line.parse(JSON.parse(text)));
      if (!value) break;
      if ("folder" in value) batch.push(value);
      else {
        for (const folder of batch) folders.set(folder.folder, folder);
        batch = [];
        end = value;
      }
    }
    return { folders, end };
  }

  private store(name: string, { mode, size, id, ignored, content, mtimeMs }: Entry): StoredFile {
    let where: StoredFile[5] = "copy";
    if (content.in === "nothing") where = { mtimeMs, reason: content.reason };
    else if (content.in === "git") {
      if (!this.repositories.includes(content.objects)) this.repositories.push(content.objects);
      const repository = this.repositories.indexOf(content.objects);
      where = content.lfId ? { repository, lfId: content.lfId } : repository;
    }
    return [name, mode, size, id ?? null, Number(ignored), where];
  }

  /** Newest first. */
  private generations(): number[] {
    const names = attempt(() => readdirSync(this.folder)) ?? [];
    return names.flatMap((name) => Number(/^journal-(\d+)\.jsonl$/.exec(name)?.[1]) || []).sort((a, b) => b - a);
  }

  private pathOf(generation: number): string {
    return join(this.folder, `journal-${generation}.jsonl`);
  }
}

/** With a stat that no file has, so that each is looked at again. */
function revive(stored: StoredFile, stores: (GitObjects | undefined)[], contents: Contents): Entry {
  const [, mode, size, id, ignored, where] = stored;
  const entry = { mode, size, mtimeMs: 0, ctimeMs: 0, ino: 0, racy: true, ignored: ignored === 1, id: id ?? undefined };
  if (where === "copy") {
    contents.copies.keep(id ?? "", size);
    return { ...entry, content: COPIED };
  }
  if (typeof where === "object" && "mtimeMs" in where)
    return { ...entry, mtimeMs: where.mtimeMs, content: { in: "nothing", reason: where.reason } };
  const { repository, lfId } = typeof where === "number" ? { repository: where, lfId: undefined } : where;
  const objects = stores[repository];
  const content: Content = objects ? { in: "git", objects, lfId } : { in: "nothing", reason: "git is not installed" };
  return { ...entry, content };
}
