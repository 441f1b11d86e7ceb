// The paths that are offered after an `@`.
import { basename } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { resolveLinks } from "../../disk/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { byName } from "./outline.ts";
import { placesOf } from "./places.ts";
import type { Ripgrep } from "./ripgrep.ts";

/** In each workspace folder. */
const MAX_INDEXED_FILES = 200_000;
const SUGGESTIONS = 30;
/** Long enough for one mention to be typed, short enough for a new file to show up. */
const INDEX_LIFE_MS = 5000;
/** Ranked in a few milliseconds, after which the editor gets a turn. */
const SLICE = 5_000;

interface Entry {
  path: string;
  /** What is matched: in lower case, without accents, and with another workspace folder by its name alone. */
  folded: string;
}

const fold = (text: string): string =>
  (/[^ -~]/.test(text) ? text.normalize("NFKD").replace(/\p{M}/gu, "") : text).toLowerCase();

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

type Ranked = Entry & { rank: number };
const bestFirst = (a: Ranked, b: Ranked): number =>
  a.rank - b.rank || a.folded.length - b.folded.length || byName(a.path, b.path);

export class Suggestions {
  private readonly indexes = new Map<string, Promise<Entry[]>>();

  constructor(private readonly ripgrep: Ripgrep) {}

  async suggest(workspace: Workspace, query: string): Promise<string[]> {
    const typed = query.replaceAll("\\", "/");
    // A folder that was picked from the list is completed further by its whole path.
    const absolute = /^(\/|[a-z]:\/)/i.test(typed);
    const wanted = fold(typed);
    const entries = await this.index(workspace);
    const best: Ranked[] = [];
    for (let from = 0; from < entries.length; from += SLICE) {
      if (from > 0) await nextTurn();
      const worst = best[SUGGESTIONS - 1];
      for (const { path, folded } of entries.slice(from, from + SLICE)) {
        const found = rank(absolute ? fold(path) : folded, wanted);
        const entry = found === undefined ? undefined : { path, folded, rank: found };
        if (entry && (!worst || bestFirst(entry, worst) < 0)) best.push(entry);
      }
      best.sort(bestFirst).splice(SUGGESTIONS);
    }
    return best.map(({ path }) => path);
  }

  private index(workspace: Workspace): Promise<Entry[]> {
    const key = `${workspace.id} ${workspace.cwd}`;
    let index = this.indexes.get(key);
    if (!index) {
      index = this.buildIndex(workspace);
      this.indexes.set(key, index);
      const expire = (): void => void setTimeout(() => this.indexes.delete(key), INDEX_LIFE_MS).unref();
      index.then(expire, expire);
    }
    return index;
  }

  /** The other folders of a workspace appear by their absolute paths. */
  private async buildIndex(workspace: Workspace): Promise<Entry[]> {
    const [boundary, here] = await Promise.all([workspace.boundary(), resolveLinks(workspace.cwd)]);
    const entries: Entry[] = [];
    // With no folder open, `cwd` is the home folder, which nobody wants listed on a keystroke.
    for (const { folder, prefix, shows } of placesOf(here, boundary.roots, boundary)) {
      const name = prefix && `${basename(folder)}/`;
      const add = (path: string): number => entries.push({ path: prefix + path, folded: fold(name + path) });
      const folders = new Set<string>();
      let count = 0;
      if (prefix) add("");
      await this.ripgrep.listFiles({ cwd: folder }, (file) => {
        if (!shows(file)) return true;
        add(file);
        for (
          let at = file.lastIndexOf("/");
          at > 0 && !folders.has(file.slice(0, at));
          at = file.lastIndexOf("/", at - 1)
        ) {
          folders.add(file.slice(0, at));
          add(file.slice(0, at + 1));
        }
        return ++count < MAX_INDEXED_FILES;
      });
    }
    return entries;
  }
}
