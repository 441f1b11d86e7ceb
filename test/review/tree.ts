// A plain stand-in for change detection: reads the whole tree before and after.
import * as fs from "node:fs";
import { sep } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";

/** A file's bytes as Latin-1, or a link's target, by its path. */
export type Tree = Map<string, { kind: "file" | "link"; mode: number; text: string }>;

const pathOf = ({ parentPath, name }: fs.Dirent): string => `${parentPath}${sep}${name}`;
const walk = (folder: string): fs.Dirent[] =>
  fs
    .readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => (entry.isDirectory() ? [entry, ...walk(pathOf(entry))] : entry));

export const foldersIn = (root: string): string[] =>
  walk(root).flatMap((entry) => (entry.isDirectory() ? pathOf(entry) : []));

export function readTree(root: string): Tree {
  const tree: Tree = new Map();
  for (const entry of walk(root)) {
    const path = pathOf(entry);
    if (entry.isSymbolicLink()) tree.set(path, { kind: "link", mode: 0o777, text: fs.readlinkSync(path) });
    else if (entry.isFile())
      tree.set(path, { kind: "file", mode: fs.statSync(path).mode & 0o777, text: fs.readFileSync(path, "latin1") });
  }
  return tree;
}

/** Runs `work` as a command, and hands the ledger what it changed. */
export async function recordCommand(ledger, root: string, author, work: () => unknown) {
  // The ledger tells a command's changes from other writes by the millisecond.
  for (const now = Date.now(); Date.now() === now; ) await nextTurn();
  const [since, before, foldersBefore] = [Date.now(), readTree(root), foldersIn(root)];
  await work();
  const after = readTree(root);
  const side = (file) =>
    file && { ...file, size: file.text.length, read: async () => Buffer.from(file.text, "latin1") };
  const changes = [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => JSON.stringify(before.get(path)) !== JSON.stringify(after.get(path)))
    .map((path) => ({ path, before: side(before.get(path)), after: side(after.get(path)), ignored: false }));
  const made = foldersIn(root).filter((folder) => !foldersBefore.includes(folder));
  return ledger.record({ callId: "", title: "Command", certain: true, ...author }, changes, made, { since });
}
