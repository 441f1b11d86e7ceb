// The changes of the chat under review, kept up to date as the agent, the user and other programs change the files.
import * as vscode from "vscode";
import type { App } from "../../app/app.ts";
import { serial } from "../../base/async.ts";
import { DisposableStore } from "../../base/disposable.ts";
import { messageOf } from "../../base/errors.ts";
import type { Chat } from "../../chat/chat.ts";
import type { ChangedFile } from "../../review/review.ts";
import { editorUri } from "./editor-uri.ts";

/** Typing changes a file many times a second. */
const REFRESH_DELAY_MS = 150;

export interface FileEntry {
  path: string;
  uri: vscode.Uri;
  sessionId: string;
  change?: ChangedFile;
  /** It is not the current chat's. */
  aside: boolean;
  /** Why the change cannot be shown. */
  error?: string;
}

export class ChangedFiles implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChange = this.changed.event;
  /** By the editor's path. Includes files whose changes the user has undone by hand, since a redo brings them back. */
  private readonly entries = new Map<string, FileEntry>();
  private readonly stale = new Set<string>();
  private readonly inTurn = serial();
  private readonly store = new DisposableStore();
  private following = new DisposableStore();
  private watcher: vscode.FileSystemWatcher | undefined;
  private timer: NodeJS.Timeout | undefined;
  /** A side chat takes the current chat's place for as long as it has changes to review. */
  private other: Chat | undefined;

  constructor(private readonly app: App) {}

  start(): void {
    this.store.add(this.app.currentChat.onDidChange(() => this.follow()));
    this.store.add(this.app.chats.onDidEnd((id) => id === this.other?.id && this.follow()));
    this.store.add(vscode.workspace.onDidChangeTextDocument(({ document }) => this.touch(document.uri)));
    this.store.add(vscode.workspace.onDidCloseTextDocument(({ uri }) => this.touch(uri)));
    this.follow();
  }

  get chat(): Chat | undefined {
    return this.other ?? this.app.currentChat.peek();
  }

  /** Shows this chat's changes, or the current chat's. */
  follow(given?: Chat): void {
    this.other = given === this.app.currentChat.peek() ? undefined : given;
    this.following.dispose();
    this.following = new DisposableStore();
    const { chat } = this;
    this.mark([]);
    if (!chat) return;
    this.following.add(chat.lease());
    this.following.add(
      chat.onEvent((event) => {
        if (event.type === "file-change" || event.type === "file-review") this.mark([event.path]);
        else if (event.type === "rewind") this.mark([...this.entries.values()].map(({ path }) => path));
      }),
    );
  }

  all(): FileEntry[] {
    return [...this.entries.values()]
      .filter(({ change, error }) => change || error)
      .sort((a, b) => a.path.localeCompare(b.path));
  }

  at(uri: vscode.Uri): FileEntry | undefined {
    return this.entries.get(uri.fsPath);
  }

  /** Does at once what is due. */
  settle(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    return this.inTurn(() => this.refresh());
  }

  dispose(): void {
    clearTimeout(this.timer);
    for (const part of [this.store, this.following, this.changed]) part.dispose();
  }

  private touch(uri: vscode.Uri): void {
    const entry = uri.scheme === "file" ? this.at(uri) : undefined;
    if (entry) this.mark([entry.path]);
  }

  private mark(paths: string[]): void {
    for (const path of paths) this.stale.add(path);
    this.timer ??= setTimeout(() => void this.settle(), REFRESH_DELAY_MS);
  }

  private async refresh(): Promise<void> {
    const { review } = this.app.files;
    if (this.other && review.paths(this.other).length === 0) this.follow();
    const { chat, other } = this;
    const paths = new Set(chat ? review.paths(chat) : []);
    for (const [key, { path, sessionId }] of this.entries) {
      if (sessionId !== chat?.id || !paths.has(path)) this.entries.delete(key);
    }
    for (const path of paths) {
      const uri = editorUri(path);
      if (!chat || (!this.stale.delete(path) && this.at(uri))) continue;
      const outcome = await review.describe(chat, path).then(
        (change) => ({ change }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      this.entries.set(uri.fsPath, { path, uri, sessionId: chat.id, aside: other !== undefined, ...outcome });
    }
    if (paths.size > 0 && !this.watcher) {
      const watcher = this.store.add(vscode.workspace.createFileSystemWatcher("**/*"));
      for (const event of [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete])
        event((uri) => this.touch(uri));
      this.watcher = watcher;
    }
    this.changed.fire(undefined);
  }
}
