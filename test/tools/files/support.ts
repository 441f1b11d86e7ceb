import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { startApp, writeFiles } from "../../support/app.ts";

export async function workspaceWith(files: Record<string, string | Uint8Array>, options = {}) {
  const world = await startApp({ files, ...options });
  onTestFinished(() => world.close());
  const path = (name: string) => join(world.workspace, name);
  return Object.assign(world, {
    path,
    bytes: (name: string) => readFileSync(path(name)),
    /** As the user would, from another program. */
    put: (name: string, content: string | Uint8Array) => writeFiles(world.workspace, { [name]: content }),
    edit: (name: string, oldText: string, newText: string, replaceAll?: boolean) =>
      world.callTool("edit", { path: name, oldText, newText, replaceAll }),
  });
}

const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le");

/** The ways in which editors save the same text. */
export const SAVED_AS: Record<string, (text: string) => Buffer> = {
  "UTF-8": (text) => Buffer.from(text),
  "UTF-8 with CRLF": (text) => Buffer.from(text.replaceAll("\n", "\r\n")),
  "UTF-8 with CR": (text) => Buffer.from(text.replaceAll("\n", "\r")),
  "UTF-8 with a BOM and CRLF": (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`),
  "UTF-16 LE with CRLF": (text) => utf16(text.replaceAll("\n", "\r\n")),
  "UTF-16 BE": (text) => utf16(text).swap16(),
};
