import type { FSWatcher } from "node:fs";
import type { GitObjects } from "./git-objects.ts";
import type { Scope } from "./scope.ts";

/** A file or link as it was when last looked at. */
export interface Entry {
  /** With the bits for its kind. */
  mode: number;
  size: number;
  mtimeMs: number;
  ctimeMs: number;
  ino: number;
  /** It changed so shortly before the look that another change could have left the same stat. */
  racy: boolean;
  ignored: boolean;
  /** Names the content, once that has been read or git has vouched for it. */
  id: string | undefined;
  content: Content;
}

/** Where the content can be had. */
export type Content =
  | { in: "copy" }
  /** With `lfId`, the file is that blob with every line ending in CRLF. */
  | { in: "git"; objects: GitObjects; lfId?: string }
  /** Without a reason it is build output, whose changes are not worth a word. */
  | { in: "nothing"; reason?: string };

export interface Folder {
  readonly path: string;
  readonly parent: Folder | undefined;
  readonly depth: number;
  readonly files: Map<string, Entry>;
  readonly folders: Map<string, Folder>;
  /** Subfolders that are there and not covered. */
  readonly skipped: Set<string>;
  /** Unknown until it has been listed. */
  scope?: Scope;
  watcher?: FSWatcher;
  gone?: boolean;
}

export function newFolder(path: string, parent: Folder | undefined): Folder {
  const depth = parent ? parent.depth + 1 : 0;
  return { path, parent, depth, files: new Map(), folders: new Map(), skipped: new Set() };
}

export const isLink = (mode: number): boolean => (mode & 0o170000) === 0o120000;
