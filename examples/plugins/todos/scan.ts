import type { PluginApi } from "outrigger";

const SKIPPED_FOLDERS = new Set([
  "node_modules",
  "dist",
  "build",
  "out",
  "target",
  "vendor",
  "coverage",
  "__pycache__",
]);
const MAX_FILE_BYTES = 512 * 1024;
const MAX_FILES = 10_000;
const MAX_TODOS = 500;
/** Each read is a call to the host, so several are under way at once. */
const BATCH = 32;

/** A marker right after the start of a comment, or of a line or list item. */
const MARKER = /(?:\/\/|\/\*|#|--|;|^\s{0,80}[*-]?)\s{0,8}((?:TODO|FIXME|HACK|XXX)\b.*)/;

export interface Scan {
  todos: { path: string; line: number; text: string }[];
  /** A limit ended the scan early. */
  truncated: boolean;
}

type Files = PluginApi["workspaceFs"];

async function listFiles(files: Files, start: string): Promise<string[]> {
  const found: string[] = [];
  const folders = [start];
  for (const folder of folders) {
    if (found.length > MAX_FILES) break;
    for (const { name, type, size } of await files.list(folder)) {
      const path = folder === "." ? name : `${folder}/${name}`;
      if (name.startsWith(".")) continue;
      if (type === "directory" && !SKIPPED_FOLDERS.has(name)) folders.push(path);
      else if (type === "file" && size <= MAX_FILE_BYTES) found.push(path);
    }
  }
  return found.sort();
}

async function todosIn(files: Files, path: string): Promise<Scan["todos"]> {
  // The host refuses some files, such as a link that leads out of the workspace.
  const content = await files.readText(path).catch(() => null);
  if (!content || content.includes("\0")) return [];
  return content.split(/\r?\n/).flatMap((line, index) => {
    const text = MARKER.exec(line)?.[1]?.slice(0, 200);
    return text ? [{ path, line: index + 1, text: text.replace(/(?:\*\/|-->).*/, "").trim() }] : [];
  });
}

/** `undefined` when there is nothing at `start`. */
export async function findTodos(files: Files, start = "."): Promise<Scan | undefined> {
  const info = await files.stat(start);
  if (!info) return undefined;
  const paths = info.type === "directory" ? await listFiles(files, start.replace(/[\\/]$/, "")) : [start];
  let todos: Scan["todos"] = [];
  for (let done = 0; done < Math.min(paths.length, MAX_FILES) && todos.length <= MAX_TODOS; done += BATCH) {
    todos = todos.concat(...(await Promise.all(paths.slice(done, done + BATCH).map((path) => todosIn(files, path)))));
  }
  return { todos: todos.slice(0, MAX_TODOS), truncated: todos.length > MAX_TODOS || paths.length > MAX_FILES };
}

export function formatTodos({ todos, truncated }: Scan): string {
  const count = `${todos.length} ${todos.length === 1 ? "comment" : "comments"}`;
  const summary = truncated ? `The first ${count}. Name a folder to see the rest.` : `${count} found.`;
  return [...todos.map(({ path, line, text }) => `${path}:${line}: ${text}`), summary].join("\n");
}
