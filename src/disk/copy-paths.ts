// Between a path in the workspace and the same file in a copy of it.
import { readlinkSync } from "node:fs";
import { join, sep } from "node:path";
import type { CopyTree, CopyView } from "../protocol/access.ts";
import { entryAt } from "./git-layout.ts";
import { isInside, resolveLinks } from "./paths.ts";

/** Any other path stays as it is. */
export function intoCopy(trees: readonly CopyTree[], path: string): string {
  const tree = trees.find(({ source }) => isInside(source, path));
  return tree ? tree.path + path.slice(tree.source.length) : path;
}

export function outOfCopy(trees: readonly CopyTree[], path: string): string {
  const tree = trees.find((one) => isInside(one.path, path));
  return tree ? tree.source + path.slice(tree.path.length) : path;
}

/** The path by which the model knows a file. */
export const shownPath = (copy: CopyView | undefined, path: string): string =>
  copy ? outOfCopy(copy.trees, path) : path;

const MAX_CROSSINGS = 8;
/** As in Linux. */
const MAX_LINKS = 40;

/** Of a layer, the copy holds only what was written there. The rest is read from the workspace. */
function onDisk({ trees, layers }: CopyView, path: string): string {
  const shown = outOfCopy(trees, path);
  const inCopy = intoCopy(trees, shown);
  if (!layers.some((layer) => isInside(layer, shown)) || !entryAt(shown)) return inCopy;
  return entryAt(inCopy)?.isDirectory() === false ? inCopy : shown;
}

/** Follows links as a command does that sees the copy mounted: from the workspace's path, and through the layers. */
function followMounted(copy: CopyView, path: string): string {
  const ahead = outOfCopy(copy.trees, path).split(sep);
  let reached: string = sep;
  let links = 0;
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    const next = join(reached, name);
    const entry = onDisk(copy, next);
    if (entryAt(entry)?.isSymbolicLink() && links++ < MAX_LINKS) {
      const target = readlinkSync(entry);
      if (target.startsWith(sep)) reached = sep;
      ahead.unshift(...target.split(sep));
    } else reached = next;
  }
  return reached;
}

/** Free of links. One that leads into the workspace leads into the copy, as it does for commands. */
export async function reach(copy: CopyView | undefined, path: string): Promise<string> {
  if (!copy) return resolveLinks(path);
  let reached = onDisk(copy, copy.mounted ? followMounted(copy, path) : path);
  for (let crossings = 0; crossings < MAX_CROSSINGS; crossings++) {
    const real = await resolveLinks(reached);
    reached = onDisk(copy, real);
    if (reached === real) return real;
  }
  return resolveLinks(reached);
}
