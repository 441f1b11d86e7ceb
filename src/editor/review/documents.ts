// The editor's side of a file: unsaved changes, and encodings that only its settings know.
import * as vscode from "vscode";
import { OutriggerError } from "../../base/errors.ts";
import { resolveLinks } from "../../disk/paths.ts";
import { cannotHold } from "../../review/encoding.ts";
import type { EditorDocuments } from "../../review/workspace-files.ts";

/** `path` is free of links; the editor may have opened the file through one. */
async function findAmong(
  candidates: readonly vscode.TextDocument[],
  path: string,
): Promise<vscode.TextDocument | undefined> {
  for (const document of candidates) {
    if (document.uri.scheme !== "file") continue;
    // A document whose path cannot be resolved is not this file.
    if ((await resolveLinks(document.uri.fsPath).catch(() => undefined)) === path) return document;
  }
  return undefined;
}

/** Replaces only the lines that differ, so that the cursor and the folds elsewhere stay. */
function setText(document: vscode.TextDocument, text: string): Thenable<boolean> {
  const old = document.getText().split(/(?<=\n)/);
  const lines = text.split(/(?<=\n)/);
  const shortest = Math.min(old.length, lines.length);
  let start = 0;
  while (start < shortest && old[start] === lines[start]) start++;
  let end = 0;
  while (end < shortest - start && old.at(-1 - end) === lines.at(-1 - end)) end++;
  const position = (line: number): vscode.Position => document.validatePosition(new vscode.Position(line, 0));
  const edit = new vscode.WorkspaceEdit();
  const range = new vscode.Range(position(start), position(old.length - end));
  edit.replace(document.uri, range, lines.slice(start, lines.length - end).join(""));
  return vscode.workspace.applyEdit(edit);
}

/** When each document with unsaved changes got its first. */
const dirtySince = new WeakMap<vscode.TextDocument, number>();

export function followDirtyDocuments(): vscode.Disposable {
  const update = (document: vscode.TextDocument): void => {
    if (!document.isDirty) dirtySince.delete(document);
    else if (!dirtySince.has(document)) dirtySince.set(document, Date.now());
  };
  vscode.workspace.textDocuments.forEach(update);
  return vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument(update),
    vscode.workspace.onDidChangeTextDocument(({ document }) => update(document)),
    vscode.workspace.onDidSaveTextDocument((document) => dirtySince.delete(document) && update(document)),
  );
}

export const editorDocuments: EditorDocuments = {
  async unsaved(path) {
    const document = await findAmong(
      vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty),
      path,
    );
    if (!document) return undefined;
    const { version, encoding } = document;
    const typed = document.getText();
    return {
      bytes: Buffer.from(await vscode.workspace.encode(typed, { encoding })),
      since: dirtySince.get(document) ?? Date.now(),
      async save(bytes) {
        const text = await vscode.workspace.decode(bytes, { encoding });
        if (document.version !== version || (text !== typed && !(await setText(document, text)))) return false;
        const edited = document.version;
        if ((await document.save()) || !document.isDirty || document.version !== edited) return true;
        await setText(document, typed);
        throw new OutriggerError(
          "unsaved",
          `${path} has unsaved changes that the editor could not save, as when the file has also changed on disk. Nothing was changed; ask the user to save or revert it.`,
        );
      },
    };
  },

  unsavedPaths() {
    const dirty = vscode.workspace.textDocuments.filter(({ isDirty, uri }) => isDirty && uri.scheme === "file");
    return Promise.all(dirty.map(({ uri }) => resolveLinks(uri.fsPath).catch(() => uri.fsPath)));
  },

  async decodeLegacy(path, bytes) {
    const open = await findAmong(vscode.workspace.textDocuments, path);
    const encoding =
      open?.encoding ?? vscode.workspace.getConfiguration("files", vscode.Uri.file(path)).get("encoding", "utf8");
    if (encoding.startsWith("utf")) return undefined;
    const toBytes = async (text: string): Promise<Buffer> =>
      Buffer.from(await vscode.workspace.encode(text, { encoding }));
    const text = await vscode.workspace.decode(bytes, { encoding });
    if (!bytes.equals(await toBytes(text))) return undefined;
    async function encode(changed: string): Promise<Buffer> {
      const encoded = await toBytes(changed);
      // The editor writes "?" for what the encoding lacks.
      const back = await vscode.workspace.decode(encoded, { encoding });
      if (back === changed) return encoded;
      const kept = new Set(back);
      throw cannotHold(encoding, [...changed].find((char) => !kept.has(char)) ?? "?");
    }
    return { text, encoding: { name: encoding, encode } };
  },
};
