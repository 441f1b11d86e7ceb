// A folder such as `.vscode`, as one command sees it. The real folder is out of that command's reach.
import { mkdirSync, renameSync, rmSync, type Stats, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { listFolder, readState, removeIfEmpty, writeState } from "../../disk/file-state.ts";
import { entryAt } from "../../disk/git-layout.ts";
import { type ControlKind, type FileState, sameState } from "../../protocol/held.ts";

/** A folder with more files is watched instead. */
const MAX_COPIED_FILES = 200;

interface Tree {
  files: Map<string, FileState>;
  /** Inner ones first. */
  folders: string[];
}

function readTree(top: string, below = "", tree: Tree = { files: new Map(), folders: [] }): Tree {
  for (const entry of listFolder(join(top, below))) {
    const name = join(below, entry.name);
    const state = entry.isDirectory() ? undefined : readState(join(top, name));
    if (state) tree.files.set(name, state);
    else if (entry.isDirectory()) readTree(top, name, tree);
  }
  tree.folders.push(below);
  return tree;
}

const identity = (entry: Stats | undefined): string => `${entry?.ino}:${entry?.birthtimeMs}`;

export interface CopyChange {
  path: string;
  /** The file in the copy. */
  source: string;
  before?: FileState;
  after?: FileState;
}

/** Copies that no command uses, by real folder. Bringing one up to date is quicker than making one. */
const spares = new Map<string, string>();

export class PrivateCopy {
  readonly kind: ControlKind;
  private readonly mountedOn: string;
  /** It had files at the start. */
  readonly filled: boolean;
  /** Files of which the command keeps its own version, whatever the user answers. */
  private readonly withheld = new Set<string>();

  /** `base` has each file as it was when the copy and the real folder last agreed. */
  constructor(
    readonly path: string,
    readonly copy: string,
    readonly base: Map<string, FileState>,
  ) {
    this.kind = path.endsWith("/.vscode") ? "editor" : /\.git\/(.+\/)?hooks$/.test(path) ? "hook" : "script";
    this.filled = base.size > 0;
    this.mountedOn = identity(entryAt(path));
  }

  /** For a folder that is too large, `copy` becomes a link to the real one. */
  static make(path: string, copy: string): PrivateCopy | undefined {
    const { files, folders } = readTree(path);
    mkdirSync(dirname(copy), { recursive: true });
    if (files.size > MAX_COPIED_FILES || [...files.values()].some(({ type }) => type === "large")) {
      symlinkSync(path, copy);
      return undefined;
    }
    const spare = spares.get(path);
    spares.delete(path);
    if (spare && entryAt(spare)) renameSync(spare, copy);
    const stale = readTree(copy);
    for (const name of stale.files.keys()) if (!files.has(name)) writeState(join(copy, name), undefined);
    for (const name of stale.folders) if (!folders.includes(name)) removeIfEmpty(join(copy, name));
    for (const name of folders) mkdirSync(join(copy, name), { recursive: true });
    for (const [name, state] of files)
      if (!sameState(stale.files.get(name), state)) writeState(join(copy, name), state);
    return new PrivateCopy(path, copy, files);
  }

  /** The mount goes when the real folder is removed from outside. */
  get mounted(): boolean {
    return identity(entryAt(this.path)) === this.mountedOn;
  }

  /** What the command has changed. What only the user has changed is passed on to the copy. */
  changes(): CopyChange[] {
    const { files } = readTree(this.copy);
    const real = this.mounted ? readTree(this.path).files : this.base;
    return [...new Set([...this.base.keys(), ...files.keys(), ...real.keys()])].flatMap((name) => {
      const [before, after, outside] = [this.base.get(name), files.get(name), real.get(name)];
      const change = { path: join(this.path, name), source: join(this.copy, name), before, after };
      if (sameState(after, outside)) this.agree({ ...change, after: outside });
      else if (!sameState(before, after)) return change;
      else if (!this.withheld.has(name) && outside?.type !== "large") {
        writeState(change.source, outside);
        this.agree({ ...change, after: outside });
      }
      return [];
    });
  }

  /** The change is dealt with: it is in the real folder or, if `withheld`, in a record. */
  agree({ path, after }: CopyChange, withheld = false): void {
    const name = path.slice(this.path.length + 1);
    if (after) this.base.set(name, after);
    else this.base.delete(name);
    if (withheld) this.withheld.add(name);
    else this.withheld.delete(name);
  }

  withholds(path: string): boolean {
    return this.withheld.has(path.slice(this.path.length + 1));
  }

  release(): void {
    if (spares.has(this.path)) rmSync(this.copy, { recursive: true, force: true });
    else spares.set(this.path, this.copy);
  }
}
