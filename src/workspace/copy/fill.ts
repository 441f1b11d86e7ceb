// Copies the workspace's files. Small ones are copied synchronously, in slices: the thread pool takes five times as long.
import {
  type BigIntStats,
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  futimesSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { copyFile, readFile, utimes, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import { codeOf, OutriggerError } from "../../base/errors.ts";
import { intoCopy } from "../../disk/copy-paths.ts";
import { entryAt, repositoryAt } from "../../disk/git-layout.ts";
import { isInside } from "../../disk/paths.ts";
import type { Boundary, CopyTree, CopyView } from "../../protocol/access.ts";
import { pace } from "../../review/pace.ts";
import { MAX_COVERED_FILE_BYTES } from "../../review/recorder.ts";
import type { GitIndex } from "../checkpoints/git-index.ts";
import { Scope, type Tracked } from "../checkpoints/scope.ts";
import { type Baseline, stampOf } from "./baseline.ts";
import { copyGitState } from "./git-state.ts";
import { COPY_LIMITS } from "./limits.ts";

const QUICK_BYTES = 256 * 1024;
const GONE = new Set(["ENOENT", "ENOTDIR", "ELOOP"]);
const READ_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

export interface FillPlan {
  folder: string;
  trees: CopyTree[];
  boundary: Boundary;
  baseline: Baseline;
  /** The editor's text, by path. */
  unsaved: ReadonlyMap<string, Buffer>;
  /** What a sandbox can do here: show the copy at the workspace's path, and lay writes over a folder. */
  mounts: boolean;
  overlays: boolean;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

/** Looks at no more than the entries that a small folder has. */
function isSmall(folder: string, left = { ...COPY_LIMITS.smallFolder }): boolean {
  const entries = readdirSync(folder, { withFileTypes: true });
  left.entries -= entries.length;
  return entries.every((entry) => {
    if (left.entries < 0) return false;
    if (entry.isDirectory()) return isSmall(join(folder, entry.name), left);
    left.bytes -= entryAt(join(folder, entry.name))?.size ?? 0;
    return left.bytes >= 0;
  });
}

/** With no mount, a link by the workspace's path would lead out of the copy, and a relative one out of its tree nowhere. */
function retarget(trees: readonly CopyTree[], link: string, target: string): string | undefined {
  const folder = intoCopy(trees, dirname(link));
  const meant = resolve(dirname(link), target);
  const moved = intoCopy(trees, meant);
  if (resolve(folder, target) === moved) return undefined;
  return moved === meant ? meant : relative(folder, moved) || ".";
}

class Filling {
  readonly layers: string[] = [];
  readonly borrowed: CopyTree[] = [];
  readonly leftOut: string[] = [];
  /** The files that git knew to be unchanged, by their entries, with their stats in the copy. */
  private readonly unchanged = new Map<GitIndex, Map<number, BigIntStats>>();
  private readonly hidden: Set<string>;
  private readonly used = { files: 0, bytes: 0, ignoredBytes: 0 };

  constructor(private readonly plan: FillPlan) {
    this.hidden = new Set(plan.boundary.hidden);
  }

  /** Without a scope, all below is ignored. */
  async folder(from: string, to: string, outer: Scope | undefined): Promise<void> {
    const entries = readdirSync(from, { withFileTypes: true });
    mkdirSync(to, { recursive: true });
    const scope = outer?.withRulesOf(from, this.plan.env, (name) => entries.some((entry) => entry.name === name));
    for (const entry of entries) {
      await pace();
      this.plan.signal.throwIfAborted();
      const path = from + sep + entry.name;
      try {
        if (!this.hidden.has(path)) await this.entry(entry, path, to + sep + entry.name, scope);
      } catch (error) {
        if (codeOf(error) === "EACCES" || codeOf(error) === "EPERM") this.leftOut.push(path);
        else if (!GONE.has(codeOf(error) ?? "")) throw error;
      }
    }
    if (scope && entries.some(({ name }) => name === ".git")) await this.restamp(scope, join(to, ".git", "index"));
  }

  /** With the workspace's own index, the first checkpoint and the first `git status` would each read every file. */
  private async restamp({ repository }: Scope, file: string): Promise<void> {
    const [index] = repository?.indexes() ?? [];
    const stats = index && !index.shared && this.unchanged.get(index);
    if (stats && entryAt(file)) await writeFile(file, index.restamped(stats));
  }

  private entry(entry: Dirent, from: string, to: string, scope: Scope | undefined): Promise<void> | void {
    const { name } = entry;
    if (name === ".git") return this.repository(dirname(from), to);
    if (entry.isDirectory()) {
      const covered = scope?.coversFolder(name) || this.plan.boundary.roots.some((root) => isInside(from, root));
      if (!scope || covered) return this.folder(from, to, scope?.below(name));
      return this.ignoredFolder(from, to);
    }
    const tracked = scope?.tracked(name);
    const own = tracked !== undefined || scope?.ignored(name) === false;
    if (entry.isSymbolicLink()) return this.link(from, to, own);
    if (entry.isFile()) return this.file(from, to, own, tracked);
  }

  private async repository(top: string, to: string): Promise<void> {
    const repository = repositoryAt(top);
    if (!repository || !entryAt(join(repository.gitDir, "HEAD"))) return;
    const path = join(this.plan.folder, "objects", `${this.borrowed.length}`);
    this.borrowed.push({ source: join(repository.common, "objects"), path });
    await copyGitState(repository, to, this.plan.mounts ? path : undefined);
  }

  private async ignoredFolder(from: string, to: string): Promise<void> {
    const holdsSecrets = [...this.hidden].some((path) => isInside(from, path));
    if (this.plan.overlays && this.layers.length < COPY_LIMITS.layers && !holdsSecrets && !isSmall(from)) {
      mkdirSync(to);
      return void this.layers.push(from);
    }
    await this.folder(from, to, undefined);
  }

  private link(from: string, to: string, own: boolean): void {
    const bytes = readlinkSync(from, "buffer");
    symlinkSync((!this.plan.mounts && retarget(this.plan.trees, from, `${bytes}`)) || bytes, to);
    if (own) this.plan.baseline.set(from, { kind: "link", mode: 0o777, bytes }, stampOf(lstatSync(to)));
  }

  private file(from: string, to: string, own: boolean, tracked?: Tracked): Promise<void> | void {
    const source = openSync(from, READ_FLAGS);
    let stats: Stats;
    let bytes = this.plan.unsaved.get(from);
    try {
      stats = fstatSync(source);
      if (!stats.isFile()) return;
      if (!this.fits(from, stats.size, own)) return;
      if (!bytes && stats.size > QUICK_BYTES) return this.largeFile(from, to, stats, own);
      if (!bytes) {
        const room = Buffer.allocUnsafe(stats.size);
        bytes = room.subarray(0, readSync(source, room));
      }
    } finally {
      closeSync(source);
    }
    const target = openSync(to, "wx", stats.mode & 0o777);
    try {
      writeFileSync(target, bytes);
      // Build tools go by these times, and find their outputs as fresh or stale as in the workspace.
      if (!this.plan.unsaved.has(from)) futimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
      if (!own) return;
      if (tracked?.index.vouchesFor(tracked.entry, stats) && !this.plan.unsaved.has(from)) {
        const known = this.unchanged.get(tracked.index) ?? new Map();
        this.unchanged.set(tracked.index, known.set(tracked.entry, fstatSync(target, { bigint: true })));
      }
      const made = fstatSync(target);
      this.plan.baseline.set(from, { kind: "file", mode: made.mode & 0o7777, bytes }, stampOf(made));
    } finally {
      closeSync(target);
    }
  }

  private async largeFile(from: string, to: string, { atime, mtime }: Stats, own: boolean): Promise<void> {
    await copyFile(from, to, constants.COPYFILE_FICLONE);
    await utimes(to, atime, mtime);
    if (!own) return;
    const { baseline } = this.plan;
    const made = lstatSync(to);
    const mode = made.mode & 0o7777;
    if (made.size > MAX_COVERED_FILE_BYTES) baseline.rows.set(from, [from, "file", mode, -1, made.size, stampOf(made)]);
    else baseline.set(from, { kind: "file", mode, bytes: await readFile(to) }, stampOf(made));
  }

  private fits(path: string, size: number, own: boolean): boolean {
    const { used } = this;
    const { files, bytes, ignoredBytes } = COPY_LIMITS;
    if (!own) {
      const fits = used.ignoredBytes + size <= ignoredBytes;
      if (fits) used.ignoredBytes += size;
      else this.leftOut.push(path);
      return fits;
    }
    used.bytes += size;
    if (++used.files <= files && used.bytes <= bytes) return true;
    const limit = `${files.toLocaleString("en")} files and ${bytes / 2 ** 30} GiB`;
    throw new OutriggerError("too-large", `A copy holds at most ${limit} that git does not ignore.`);
  }
}

export async function fill(plan: FillPlan): Promise<Pick<CopyView, "layers" | "borrowed"> & { leftOut: string[] }> {
  const filling = new Filling(plan);
  for (const { source, path } of plan.trees) await filling.folder(source, path, Scope.around(source, plan.env));
  plan.baseline.flush();
  const { layers, borrowed, leftOut } = filling;
  return { layers, borrowed, leftOut };
}
