// `@` mentions of files and folders in a prompt.
import { stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { isHidden } from "../../policy/paths.ts";
import type { Attachment } from "../../protocol/events.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type FileEnvironment, locate, shortPath } from "./environment.ts";
import { binaryNote, excerpt } from "./excerpt.ts";
import { byName, shallowest } from "./search.ts";

const MAX_INDEXED_FILES = 200_000;
const SUGGESTIONS = 30;
const LISTED_FILES = 300;
/** Long enough for one mention to be typed, short enough for a new file to show up. */
const INDEX_LIFE_MS = 5000;

interface Entry {
  path: string;
  /** Lower case, without accents. */
  folded: string;
}

const fold = (text: string): string => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function hasInOrder(text: string, letters: string): boolean {
  let at = 0;
  for (const letter of letters) {
    at = text.indexOf(letter, at) + 1;
    if (at === 0) return false;
  }
  return true;
}

/** Lower is better. */
function rank(path: string, query: string): number | undefined {
  if (!hasInOrder(path, query)) return undefined;
  const name = basename(path);
  if (name.startsWith(query) || path.startsWith(query)) return 0;
  if (name.includes(query)) return 1;
  if (path.includes(query)) return 2;
  return hasInOrder(name, query) ? 3 : 4;
}

export class Mentions {
  private readonly indexes = new Map<string, Promise<Entry[]>>();

  constructor(private readonly environment: FileEnvironment) {}

  async suggest(workspace: Workspace, query: string): Promise<string[]> {
    const wanted = fold(query.replaceAll("\\", "/"));
    const best: string[][] = [[], [], [], [], []];
    for (const { path, folded } of await this.index(workspace)) {
      const group = best[rank(folded, wanted) ?? -1];
      if (group && group.length < SUGGESTIONS) group.push(path);
    }
    return best.flat().slice(0, SUGGESTIONS);
  }

  /** `mention` may end in `:10`, `:10-20` or `#L10-L20`. */
  async attach(workspace: Workspace, mention: string): Promise<Attachment | undefined> {
    const whole = await this.describe(workspace, mention);
    if (whole !== undefined) return { label: mention, text: whole };
    const [, path, first, last = first] = /^(.+?)(?::|#L)(\d+)(?:-L?(\d+))?$/.exec(mention) ?? [];
    const part =
      path && (await this.describe(workspace, path, Number(first), Math.max(1, Number(last) - Number(first) + 1)));
    return part ? { label: mention, text: part } : undefined;
  }

  private async describe(
    workspace: Workspace,
    given: string,
    offset?: number,
    limit?: number,
  ): Promise<string | undefined> {
    const { files, home } = this.environment;
    const { cwd } = workspace;
    // Most text after an @ is no path, and stays as typed.
    const path = await locate(cwd, given, home).catch(() => undefined);
    // So does a path at which nothing is found.
    const found = path && (await stat(path).catch(() => undefined));
    if (!path || !found) return undefined;
    if (isHidden(await workspace.boundary(), path))
      return "Not attached: it is among credentials or the editor's own state.";
    try {
      if (found.isDirectory()) {
        const all = await this.filesIn(workspace, path);
        const more =
          all.length > LISTED_FILES ? [`[${all.length - LISTED_FILES} more files. List them with search.]`] : [];
        const names = shallowest(all, LISTED_FILES).map((file) => shortPath(cwd, join(path, file)));
        return [...names, ...more].join("\n") || "[The folder has no files.]";
      }
      const { bytes } = await files.read(path);
      const decoded = bytes && (await files.decode(path, bytes));
      return decoded ? excerpt(decoded, offset, limit) : bytes ? binaryNote(given, bytes) : undefined;
    } catch (error) {
      return `Not attached: ${messageOf(error)}`;
    }
  }

  private async filesIn(workspace: Workspace, folder: string): Promise<string[]> {
    const { roots, hidden } = await workspace.boundary();
    // Usually none, which spares a check for each file.
    const near = { roots, hidden: hidden.filter((path) => path.startsWith(folder)) };
    const paths: string[] = [];
    await this.environment.ripgrep.listFiles({ cwd: folder }, (path) => {
      if (near.hidden.length === 0 || !isHidden(near, join(folder, path))) paths.push(path);
      return paths.length < MAX_INDEXED_FILES;
    });
    return paths;
  }

  private index(workspace: Workspace): Promise<Entry[]> {
    const { cwd } = workspace;
    let index = this.indexes.get(cwd);
    if (!index) {
      index = this.buildIndex(workspace);
      this.indexes.set(cwd, index);
      const expire = (): void => void setTimeout(() => this.indexes.delete(cwd), INDEX_LIFE_MS).unref();
      index.then(expire, expire);
    }
    return index;
  }

  /** Shortest first. The other folders of a workspace appear by their absolute paths. */
  private async buildIndex(workspace: Workspace): Promise<Entry[]> {
    const [{ roots }, here] = await Promise.all([workspace.boundary(), locate(workspace.cwd, ".")]);
    const paths = new Set<string>();
    // With no folder open, `cwd` is the home folder, which nobody wants listed on a keystroke.
    for (const root of roots) {
      const prefix = root === here ? "" : `${root}/`;
      for (const file of await this.filesIn(workspace, root)) {
        paths.add(prefix + file);
        for (let at = file.indexOf("/"); at !== -1; at = file.indexOf("/", at + 1))
          paths.add(prefix + file.slice(0, at + 1));
      }
    }
    return [...paths].sort((a, b) => a.length - b.length || byName(a, b)).map((path) => ({ path, folded: fold(path) }));
  }
}
