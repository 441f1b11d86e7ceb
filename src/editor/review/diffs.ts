// Opens the editor's own diff view: the file without the agent's changes on the left, the real file on the right.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import * as vscode from "vscode";
import type { App } from "../../app/app.ts";
import type { UndoConflict } from "../../tools/files/files.ts";
import { editorUri } from "./editor-uri.ts";

export const ORIGINAL_SCHEME = "outrigger-original";
/** In place of a chat's id in the query. */
const UNDONE = "undone";
const NOTHING = "nothing";

export class Diffs implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private conflict: UndoConflict | undefined;

  constructor(private readonly app: App) {}

  async provideTextDocumentContent({ fsPath: path, query }: vscode.Uri): Promise<string> {
    const { review } = this.app.files;
    if (query === NOTHING) return "";
    if (query === UNDONE) return review.undonePreview(this.conflict?.events ?? [], path);
    return review.original(await this.app.chats.open(query), path);
  }

  refresh(): void {
    for (const { uri } of vscode.workspace.textDocuments) if (uri.scheme === ORIGINAL_SCHEME) this.changed.fire(uri);
  }

  async open(path: string, sessionId: string, line?: number): Promise<void> {
    await this.show(path, sessionId, "Outrigger's Changes", line);
  }

  /** What a rewind would have put back, beside what the user has made of the file. */
  async openConflict(conflict: UndoConflict): Promise<void> {
    this.conflict = conflict;
    this.refresh();
    for (const path of conflict.paths) await this.show(path, UNDONE, "Rewound ↔ Yours", undefined, false);
  }

  private async show(path: string, query: string, title: string, line?: number, preview = true): Promise<void> {
    const virtual = (what: string): vscode.Uri => vscode.Uri.file(path).with({ scheme: ORIGINAL_SCHEME, query: what });
    const right = existsSync(path) ? editorUri(path) : virtual(NOTHING);
    const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
    await vscode.commands.executeCommand("vscode.diff", virtual(query), right, `${basename(path)} (${title})`, {
      selection,
      preview,
    });
  }
}
