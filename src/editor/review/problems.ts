// Waits for the language servers after an edit, and gives them a tab to check where they need one.
import { extname } from "node:path";
import * as vscode from "vscode";
import { deferred, delay } from "../../base/async.ts";
import type { ProblemWatch } from "../../tools/files/environment.ts";
import { editorUri } from "./editor-uri.ts";
import { NewProblems, textTabs } from "./new-problems.ts";

/** No server says that it is done, so the last edit of a reply pays this wait unless a report comes sooner. */
const WAIT_MS = 600;
/** Servers report in bursts: syntax first, then types. */
const QUIET_MS = 150;
/** Long enough for a server that is only just starting. */
const WATCH_MS = 20_000;
const PROSE = new Set(["plaintext", "markdown", "log", "ignore"]);

/** Lasts from a chat's edit until it has made none for a while. */
interface Watch {
  problems: NewProblems;
  onQuiet(): void;
  expiry: NodeJS.Timeout;
  end(): void;
}

export class Problems implements vscode.Disposable {
  private readonly watches = new Map<string, Watch>();
  /** The tabs that we opened, each with the timer that closes it. */
  private readonly borrowed = new Map<string, NodeJS.Timeout>();
  /** By file extension: whether anything checks this kind of prose. Where nothing does, an edit need not wait. */
  private readonly checked = new Map<string, boolean>();

  watch(path: string, chatId: string): ProblemWatch | undefined {
    const mode = vscode.workspace.getConfiguration("outrigger").get("diagnostics");
    if (mode === "off") return undefined;
    const uri = editorUri(path);
    const watch = this.watches.get(chatId) ?? this.start(chatId);
    watch.expiry.refresh();
    watch.problems.beforeEdit(uri, this.borrowed.has(uri.fsPath));
    return {
      collect: async ({ wait, onLate, signal }) => {
        const reported = deferred();
        watch.onQuiet = reported.resolve;
        if (this.checked.get(extname(path)) !== false) {
          // A file that cannot be shown gets no diagnostics, and the edit stands.
          const showing = this.show(uri, mode !== "open-files").catch(() => false);
          // Stop only ends the wait.
          if (wait) await Promise.race([reported.promise, delay(WAIT_MS, signal).catch(() => {})]);
          void showing.then((prose) => {
            if (prose && wait && !this.checked.has(extname(path))) this.checked.set(extname(path), false);
          });
        }
        watch.onQuiet = () => {
          const late = watch.problems.take();
          if (late.length > 0) onLate(late);
        };
        return wait ? watch.problems.take() : [];
      },
    };
  }

  dispose(): void {
    for (const watch of this.watches.values()) watch.end();
    for (const timer of this.borrowed.values()) clearTimeout(timer);
  }

  private start(chatId: string): Watch {
    let quiet: NodeJS.Timeout | undefined;
    const problems = new NewProblems();
    const listeners = [
      vscode.workspace.onDidChangeTextDocument(
        ({ document }) => document.isDirty && problems.userChanged(document.uri),
      ),
      vscode.languages.onDidChangeDiagnostics(({ uris }) => {
        for (const { fsPath } of uris) this.checked.set(extname(fsPath), true);
        clearTimeout(quiet);
        quiet = setTimeout(() => watch.onQuiet(), QUIET_MS);
      }),
    ];
    const end = (): void => {
      for (const listener of listeners) listener.dispose();
      for (const timer of [quiet, watch.expiry]) clearTimeout(timer);
      this.watches.delete(chatId);
    };
    const watch: Watch = { problems, onQuiet() {}, expiry: setTimeout(end, WATCH_MS), end };
    this.watches.set(chatId, watch);
    return watch;
  }

  /** Many servers, the editor's own for TypeScript among them, check only files that have a tab. Resolves with true for prose. */
  private async show(uri: vscode.Uri, mayOpen: boolean): Promise<boolean> {
    const { fsPath } = uri;
    if (PROSE.has((await vscode.workspace.openTextDocument(uri)).languageId)) return true;
    this.borrowed.get(fsPath)?.refresh();
    if (!mayOpen || this.borrowed.has(fsPath) || textTabs().has(fsPath)) return false;
    const giveBack = (): void => {
      this.borrowed.delete(fsPath);
      const tab = textTabs().get(fsPath);
      if (tab && !tab.isActive && !tab.isDirty) void vscode.window.tabGroups.close(tab, true);
    };
    this.borrowed.set(fsPath, setTimeout(giveBack, WATCH_MS));
    const options = { background: true, preview: false, preserveFocus: true, viewColumn: vscode.ViewColumn.One };
    await vscode.commands.executeCommand("vscode.open", uri, options);
    return false;
  }
}
