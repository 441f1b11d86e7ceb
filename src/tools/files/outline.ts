// A listing of limited length that still shows where all the files are: what does not fit is a folder with its count.

/** In one folder. More are only counted, since sorting them would hold up the editor. */
const MAX_KEPT_NAMES = 5_000;

export const byName = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

interface Branch {
  /** Empty, or ending in a slash. */
  path: string;
  names: string[];
  folders: Map<string, Branch>;
  /** Files in it, and files at any depth. */
  own: number;
  total: number;
}

const newBranch = (path: string): Branch => ({ path, names: [], folders: new Map(), own: 0, total: 0 });
const widthOf = ({ own, folders }: Branch): number => own + folders.size;
const files = (count: number, more = ""): string => `${count} ${more}${count === 1 ? "file" : "files"}`;

export class Outline {
  private readonly tops = new Map<string, Branch>();
  total = 0;

  /** `prefix` is how the folder that `path` starts from is shown: empty, or ending in a slash. */
  add(prefix: string, path: string): void {
    let branch = this.tops.get(prefix) ?? newBranch(prefix);
    this.tops.set(prefix, branch);
    const parts = path.split("/");
    const name = parts.pop() as string;
    for (const part of parts) {
      branch.total++;
      let inner = branch.folders.get(part);
      if (!inner) {
        inner = newBranch(`${branch.path}${part}/`);
        branch.folders.set(part, inner);
      }
      branch = inner;
    }
    branch.total++;
    if (branch.own++ < MAX_KEPT_NAMES) branch.names.push(name);
    this.total++;
  }

  /** Opens folders from the top down, the narrow ones of each level first, for as long as their lines fit. */
  lines(max: number): string[] {
    const lines: string[] = [];
    const closed: Branch[] = [];
    let level = [...this.tops.values()];
    let room = max - level.length;
    while (level.length > 0) {
      const next: Branch[] = [];
      for (const branch of level.sort((a, b) => widthOf(a) - widthOf(b) || byName(a.path, b.path))) {
        if (widthOf(branch) - 1 > room) closed.push(branch);
        else {
          room -= widthOf(branch) - 1;
          lines.push(...branch.names.map((name) => branch.path + name));
          next.push(...branch.folders.values());
        }
      }
      level = next;
    }
    const share = Math.floor(room / closed.length);
    return [...lines, ...closed.flatMap((branch) => sample(branch, share))].sort(byName);
  }
}

/** Up to `count` of a folder's entries, subfolders first, and a line for the rest. */
function sample({ path, names, folders, total }: Branch, count: number): string[] {
  if (count === 0) return [`${path || "./"} (${files(total)})`];
  const shown = [...folders.keys()]
    .slice(0, MAX_KEPT_NAMES)
    .sort()
    .slice(0, count)
    .map((name) => folders.get(name) as Branch);
  const own = names.sort().slice(0, count - shown.length);
  const rest = shown.reduce((left, inner) => left - inner.total, total - own.length);
  return [
    ...shown.flatMap((inner) => sample(inner, 0)),
    ...own.map((name) => path + name),
    `${path}… (${files(rest, "more ")})`,
  ];
}

/** `count` of the items, which are sorted by path, shared out evenly among the folders and files that they are in. */
export function spread<T extends { path: string }>(items: T[], count: number, from = 0): T[] {
  if (items.length <= count || count === 0 || from > (items[0] as T).path.length) return items.slice(0, count);
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const end = item.path.indexOf("/", from);
    const key = end < 0 ? item.path : item.path.slice(0, end);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  let left = count;
  return [...groups]
    .sort(([, a], [, b]) => a.length - b.length)
    .flatMap(([key, group], index) => {
      const taken = spread(group, Math.ceil(left / (groups.size - index)), key.length + 1);
      left -= taken.length;
      return taken;
    });
}
