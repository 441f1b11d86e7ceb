// Reads a plugin's folder on the user's disk: to copy it, or to tell whether it has changed.
import { createHash } from "node:crypto";
import { copyFile, lstat, mkdir, readdir, readFile, realpath, symlink } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { OutriggerError } from "../../base/errors.ts";
import { unlessMissing } from "../../disk/files.ts";
import { isInside } from "../../disk/paths.ts";
import { Budget } from "./budget.ts";

interface Entry {
  /** Relative to the plugin's folder. */
  path: string;
  kind: "folder" | "file" | "link";
}

/** Parents first, in a fixed order. Follows no link, and leaves out sockets and devices. */
async function walk(root: string, skip: (name: string, parent: string) => boolean): Promise<Entry[]> {
  const budget = new Budget(root);
  const entries: Entry[] = [];
  const folders = [""];
  for (const parent of folders) {
    const names = (await readdir(join(root, parent))).filter((name) => !skip(name, parent)).sort();
    for (const _ of names) budget.addEntry();
    const infos = await Promise.all(names.map((name) => unlessMissing(lstat(join(root, parent, name)))));
    for (const [index, info] of infos.entries()) {
      const path = join(parent, names[index] ?? "");
      if (info?.isSymbolicLink()) entries.push({ path, kind: "link" });
      else if (info?.isDirectory()) {
        entries.push({ path, kind: "folder" });
        folders.push(path);
      } else if (info?.isFile()) {
        budget.addBytes(info.size);
        entries.push({ path, kind: "file" });
      }
    }
  }
  return entries;
}

/** A link is copied only if it stays inside: following one would hand the plugin a file that is not its own. */
export async function copyFolder(from: string, to: string, withModules: boolean, signal?: AbortSignal): Promise<void> {
  const root = await realpath(from);
  const skip = (name: string, parent: string): boolean =>
    name === ".git" || (name === "node_modules" && parent === "" && !withModules);
  const entries = await walk(root, skip);
  await mkdir(to, { recursive: true });
  for (const { path, kind } of entries) {
    signal?.throwIfAborted();
    const [original, copy] = [join(root, path), join(to, path)];
    if (kind === "folder") await mkdir(copy);
    else if (kind === "file") await copyFile(original, copy);
    else {
      const target = await unlessMissing(realpath(original));
      if (target && isInside(root, target)) await symlink(relative(dirname(original), target) || ".", copy);
      // A dependency that is left out here is installed afterwards.
      else if (target && !path.startsWith("node_modules")) {
        throw new OutriggerError("bad-plugin", `${original} is a link that leads outside the plugin's folder.`);
      }
    }
  }
}

export interface Survey {
  /** Changes with the name or content of any source file. */
  digest: string;
  /** Each folder that holds source files. */
  folders: string[];
}

export async function surveyFolder(root: string): Promise<Survey> {
  const entries = await walk(root, (name) => name === "node_modules" || name.startsWith("."));
  const hash = createHash("sha256");
  for (const { path } of entries.filter(({ kind }) => kind === "file")) {
    const content = (await unlessMissing(readFile(join(root, path)))) ?? Buffer.alloc(0);
    hash.update(`${path}\0${content.length}\0`).update(content);
  }
  const folders = entries.filter(({ kind }) => kind === "folder").map(({ path }) => join(root, path));
  return { digest: hash.digest("hex"), folders: [root, ...folders] };
}
