// Files as the user sees them: what is on disk or, where an editor has unsaved changes, what is in that editor.
import { readFile, rm, stat } from "node:fs/promises";
import { serial } from "../base/async.ts";
import { OutriggerError } from "../base/errors.ts";
import { unlessMissing } from "../disk/files.ts";
import { resolveLinks } from "../disk/paths.ts";
import { type Decoded, decode } from "./encoding.ts";
import { replaceFile } from "./replace-file.ts";

/** A file is held in memory several times over while it is edited. */
const MAX_FILE_BYTES = 100 * 1024 * 1024;

export interface UnsavedDocument {
  /** As a save would write it. */
  bytes: Buffer;
  /** Changes the document and saves it. Resolves with false, having done nothing, if the user has typed since. */
  save(bytes: Buffer): Promise<boolean>;
}

export interface EditorDocuments {
  unsaved(path: string): Promise<UnsavedDocument | undefined>;
  /** Decodes a file that is not Unicode, if the editor has been told its encoding. */
  decodeLegacy(path: string, bytes: Buffer): Promise<Decoded | undefined>;
}

export interface FileState {
  /** `null` is no file. */
  bytes: Buffer | null;
  unsaved?: UnsavedDocument;
}

export class WorkspaceFiles {
  /** Chats in one window take turns, so that none writes over what another has just changed. */
  private readonly inTurn = serial();

  constructor(private readonly documents?: EditorDocuments) {}

  async read(path: string): Promise<FileState> {
    const unsaved = await this.documents?.unsaved(path);
    if (unsaved) return { bytes: unsaved.bytes, unsaved };
    const found = await unlessMissing(stat(path));
    if (!found) return { bytes: null };
    if (found.isDirectory()) throw new OutriggerError("is-folder", `${path} is a folder. List its files with search.`);
    if (!found.isFile()) throw new OutriggerError("not-a-file", `${path} is a device, pipe or socket, not a file.`);
    if (found.size > MAX_FILE_BYTES) {
      const message = `${path} has ${Math.ceil(found.size / 2 ** 20)} MiB; file tools take 100 MiB at most. Use search or a command.`;
      throw new OutriggerError("too-large", message);
    }
    return { bytes: await readFile(path) };
  }

  /** `undefined` for a binary file. */
  async decode(path: string, bytes: Buffer): Promise<Decoded | undefined> {
    const decoded = decode(bytes);
    return (decoded?.encoding.uncertain && (await this.documents?.decodeLegacy(path, bytes))) || decoded;
  }

  /**
   * Reads the file, asks `change` for its new content (`null` deletes it) and writes that. `path` is free of links, and
   * must still be. Resolves with the content before and after, which the editor's actions on save may have added to.
   */
  update(
    path: string,
    change: (state: FileState) => Promise<Buffer | null>,
  ): Promise<{ before: Buffer | null; after: Buffer | null }> {
    return this.inTurn(async () => {
      for (let attempt = 0; attempt < 3; attempt++) {
        const state = await this.read(path);
        const before = state.bytes;
        const after = await change(state);
        if ((await resolveLinks(path)) !== path) {
          throw new OutriggerError("moved", `${path} now leads to another place, through a link. Nothing was changed.`);
        }
        if (sameBytes(before, after) && !state.unsaved) return { before, after };
        if (after === null) await rm(path, { force: true });
        else if (!state.unsaved) await replaceFile(path, after);
        else if (await state.unsaved.save(after)) return { before, after: await readFile(path) };
        else continue;
        return { before, after };
      }
      throw new OutriggerError("busy", `The user is typing in ${path}. Nothing was changed; try again.`);
    });
  }
}

export function sameBytes(a: Buffer | null, b: Buffer | null): boolean {
  return a && b ? a.equals(b) : a === b;
}
