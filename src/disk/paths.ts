import { readlink, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { unlessMissing } from "./files.ts";

/** Whether `path` is `folder` or lies below it. Both are absolute and free of links. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Where a read or write of `path` would land, also when it does not exist yet or is a dangling link. */
export async function resolveLinks(path: string): Promise<string> {
  const real = await unlessMissing(realpath(path));
  if (real) return real;
  if (dirname(path) === path) return path;
  const parent = await resolveLinks(dirname(path));
  const entry = join(parent, basename(path));
  // It fails for all but a link whose target is missing.
  const target = await readlink(entry).catch(() => undefined);
  return target === undefined ? entry : resolveLinks(resolve(parent, target));
}
