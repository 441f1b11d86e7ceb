// One side chat's copy of the workspace, and the Workspace through which the chat sees it.
import { mkdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { lazy, serial } from "../../base/async.ts";
import { Emitter } from "../../base/emitter.ts";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import { intoCopy } from "../../disk/copy-paths.ts";
import { entryAt, repositoryAround } from "../../disk/git-layout.ts";
import { isInside, resolveLinks } from "../../disk/paths.ts";
import type { Boundary, CopyTree, CopyView } from "../../protocol/access.ts";
import type { Version } from "../../review/content.ts";
import type { EditorDocuments } from "../../review/workspace-files.ts";
import { type CheckpointEnvironment, Checkpoints } from "../checkpoints/checkpoints.ts";
import { Scope } from "../checkpoints/scope.ts";
import type { Workspace } from "../workspace.ts";
import { Baseline } from "./baseline.ts";
import { type CopyChange, changesOf, sidesOf } from "./changes.ts";
import { fill } from "./fill.ts";
import { hasCommitsAside } from "./git-state.ts";
import { type CopyRecord, readRecord, removeCopy, writeRecord } from "./record.ts";

/** Names the process that last used the copy. */
export const OWNER_FILE = "owner";

export interface CopyEnvironment extends Omit<CheckpointEnvironment, "boundary"> {
  documents?: EditorDocuments;
  /** Whether commands can be shown the copy at the workspace's own path. */
  mounts(): Promise<boolean>;
  /** Whether writes to `lower` can be caught in a folder below `scratch`. */
  overlays(lower: string, scratch: string): Promise<boolean>;
}

export type Sides = { base: Version; tried: Version };

interface Opened {
  record: CopyRecord;
  baseline: Baseline;
  view: CopyView;
  /** Set when it was made just now. */
  leftOut?: string[];
}

/** A folder that is part of a repository comes with all of it, since git and most builds look above it. */
function sourcesOf({ roots, home }: Boundary, store: string, env: NodeJS.ProcessEnv): string[] {
  const tooWide = (folder: string): boolean => [home ?? store, store].some((path) => isInside(folder, path));
  if (roots.length === 0) throw new OutriggerError("no-workspace", "No folder is open. Open one first.");
  const tops = roots.map((root) => {
    if (tooWide(root)) throw new OutriggerError("too-large", `${root} holds the home folder or Outrigger's own store.`);
    const top = Scope.around(root, env).repository && repositoryAround(root)?.top;
    return top && !tooWide(top) ? top : root;
  });
  return [...new Set(tops)].filter((top) => !tops.some((other) => other !== top && isInside(other, top)));
}

const treesOf = (folder: string, sources: readonly string[]): CopyTree[] =>
  sources.map((source, index) => ({ source, path: join(folder, "files", `${index}`, basename(source)) }));

export class OwnCopy {
  readonly workspace: Workspace;
  private readonly applied = new Emitter();
  readonly onDidApply = this.applied.event;
  /** Made on first use, or read back after a reload. */
  private readonly opened = lazy(() => this.open());
  private readonly stop = new AbortController();
  private readonly inTurn = serial();
  private opening: Promise<unknown> | undefined;

  constructor(
    readonly id: string,
    private readonly store: string,
    readonly origin: Workspace,
    private readonly environment: CopyEnvironment,
  ) {
    const boundary = async (): Promise<Boundary> => {
      const { record, view } = await this.opened();
      const roots = record.roots.map((root) => intoCopy(view.trees, root));
      return { ...(await origin.boundary()), roots, copy: view };
    };
    const checkpoints = new Checkpoints({ ...environment, boundary });
    const at = (cwd: string): Workspace => ({ id, cwd, origin, checkpoints, boundary, trusted: origin.trusted, at });
    this.workspace = at(origin.cwd);
  }

  mounts(): Promise<boolean> {
    return this.environment.mounts();
  }

  /** Resolves once commands can run in it. `leftOut` is set when it was made just now. */
  async ready(): Promise<{ view: CopyView; leftOut?: string[] }> {
    return this.opened();
  }

  /** What has not been applied. */
  changes(): Promise<CopyChange[]> {
    return this.inTurn(async () => {
      const { view, baseline } = await this.opened();
      return changesOf(view.trees, baseline, this.environment.env);
    });
  }

  /** Whether removing it could lose work. One that is still being made has none. */
  async holdsWork(): Promise<boolean> {
    if (!entryAt(join(this.store, this.id, "copy.json"))) return false;
    // A copy that cannot be read may still hold some.
    const changes = await this.changes().catch(() => undefined);
    if (changes?.length !== 0) return true;
    const { trees } = (await this.opened()).view;
    return (await Promise.all(trees.map(({ path }) => hasCommitsAside(join(path, ".git"))))).includes(true);
  }

  async sides(path: string): Promise<Sides> {
    const { view, baseline } = await this.opened();
    return sidesOf(view.trees, baseline, path);
  }

  /** Hands each file's sides to `apply`. Where that resolves with true, later changes are measured from the copy's side. */
  settle(paths: readonly string[], apply: (path: string, sides: () => Promise<Sides>) => Promise<boolean>) {
    return this.inTurn(async () => {
      const { view, baseline, record } = await this.opened();
      for (const path of paths) {
        const sides = lazy(() => sidesOf(view.trees, baseline, path));
        if (!(await apply(path, sides))) continue;
        const { tried, stamp } = await sides();
        baseline.set(path, tried, stamp);
        baseline.flush();
      }
      await writeRecord(view.folder, { ...record, base: [...baseline.rows.values()] });
      this.applied.fire();
    });
  }

  /** Lets go of it and leaves it on disk. */
  async dispose(): Promise<void> {
    this.stop.abort(new OutriggerError("closed", "Its side chat was closed."));
    await Promise.allSettled([this.opening, this.inTurn(async () => undefined)]);
    await this.workspace.checkpoints.dispose();
  }

  private open(): Promise<Opened> {
    const opening = this.readOrMake().catch((error: unknown) => {
      this.stop.signal.throwIfAborted();
      throw new OutriggerError("create-failed", `This side chat has no copy of the workspace. ${messageOf(error)}`);
    });
    this.opening = opening;
    return opening;
  }

  private async readOrMake(): Promise<Opened> {
    this.stop.signal.throwIfAborted();
    const folder = join(await resolveLinks(this.store), this.id);
    const stored = await readRecord(folder);
    if (!stored) await removeCopy(folder);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(join(folder, OWNER_FILE), `${process.pid}`);
    const baseline = new Baseline(join(folder, "base"), stored?.base);
    const { record, leftOut } = stored
      ? { record: stored, leftOut: undefined }
      : await this.make(folder, baseline).catch(async (error: unknown) => {
          await removeCopy(folder);
          throw error;
        });
    const trees = treesOf(folder, record.sources);
    const borrowed = record.objects.map((source, index) => ({ source, path: join(folder, "objects", `${index}`) }));
    const mounted = await this.mounts();
    const view = { folder, trees, layers: mounted ? record.layers : [], borrowed, mounted };
    return { record, baseline, view, leftOut };
  }

  private async make(folder: string, baseline: Baseline): Promise<{ record: CopyRecord; leftOut: string[] }> {
    const { env, documents } = this.environment;
    const unsaved = new Map<string, Buffer>();
    for (const path of (await documents?.unsavedPaths?.()) ?? []) {
      const document = await documents?.unsaved(path);
      if (document) unsaved.set(path, document.bytes);
    }
    const whole = await this.origin.boundary();
    const boundary = { ...whole, roots: whole.roots.filter(entryAt) };
    const sources = sourcesOf(boundary, folder, env);
    const mounts = await this.mounts();
    const overlays = mounts && (await this.environment.overlays(sources[0] ?? "", join(folder, "work")));
    const plan = { folder, boundary, baseline, unsaved, mounts, overlays, env, signal: this.stop.signal };
    const { layers, borrowed, leftOut } = await fill({ ...plan, trees: treesOf(folder, sources) });
    const objects = borrowed.map(({ source }) => source);
    const record = { sources, roots: boundary.roots, layers: [...layers], objects, base: [...baseline.rows.values()] };
    await writeRecord(folder, record);
    return { record, leftOut };
  }
}
