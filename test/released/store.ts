// A recorded store: the extension's global storage, with the settings and the files that it speaks of.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../support/app.ts";
import { root } from "../support/paths.ts";

export const storeOf = (version: string) => join(root, "test/fixtures/released", version);

/** Stands for the throwaway folder that holds the home, the workspace and the editor's data. */
export const BASE = "{{base}}";
export const STORAGE = "user-data/User/globalStorage/outrigger.outrigger";

/** One pixel. */
export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** The words are far enough apart for a change to each to be a hunk of its own. */
export const spaced = (...words: string[]) => `${words.join("\n".repeat(10))}\n`;

/** Copies a folder byte for byte, but for one path. */
export function copyReplacing(from: string, to: string, path: string, replacement: string) {
  const bytes = (text: string) => Buffer.from(text).toString("latin1");
  for (const name of readdirSync(from, { recursive: true, encoding: "utf8" })) {
    if (!statSync(join(from, name)).isFile()) continue;
    const content = readFileSync(join(from, name), "latin1").replaceAll(bytes(path), () => bytes(replacement));
    writeFiles(to, { [name]: Buffer.from(content, "latin1") });
  }
}

/** Calls a route of the editor's bridge, and resolves with its reply. */
export async function askBridge(editor, method: string, path: string, body?: object) {
  const { url, token } = await editor.command("outrigger.bridge.info");
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(url + path, { method, headers, body: body && JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
  return response.json() as Promise<any>;
}
