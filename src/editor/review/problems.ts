// The errors and warnings that an edit brought, as the language servers report them.
import * as vscode from "vscode";
import type { ProblemWatch } from "../../app/files.ts";
import { deferred, delay } from "../../base/async.ts";
import { DisposableStore } from "../../base/disposable.ts";
import { oneLine } from "../../base/text.ts";
import { editorUri } from "./editor-uri.ts";

/** No server says that it is done, so each edit pays this wait unless a problem turns up sooner. */
const WAIT_MS = 600;
/** Servers report in bursts: syntax first, then types. */
const QUIET_MS = 150;
/** Long enough for a server that is only just starting. */
const WATCH_MS = 20_000;
const MAX_REPORTED = 10;
const PROSE = new Set(["plaintext", "markdown", "log", "ignore"]);

const keyOf = ({ severity, source, message }: vscode.Diagnostic): string => `${severity} ${source} ${message}`;

function describe({ range, severity, message, source }: vscode.Diagnostic): string {
  const kind = severity === vscode.DiagnosticSeverity.Error ? "error" : "warning";
  return `line ${range.start.line + 1}: ${kind}: ${oneLine(message, 400)}${source ? ` (${source})` : ""}`;
}

function tabOf(uri: vscode.Uri): vscode.Tab | undefined {
  return vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .find(({ input }) => input instanceof vscode.TabInputText && input.uri.fsPath === uri.fsPath);
}

export class Problems implements vscode.Disposable {
  private readonly watches = new Map<string, DisposableStore>();
  /** Files whose tab we opened, and may close. */
  private readonly borrowed = new Set<string>();

  /** Problems are compared without their place, since an edit moves the old ones. */
  watch(path: string): ProblemWatch {
    const uri = editorUri(path);
    let known = vscode.languages.getDiagnostics(uri).map(keyOf);
    // Nobody has looked at a closed file, so its old warnings would all seem new.
    const { Error: error, Warning: warning } = vscode.DiagnosticSeverity;
    const mildest = tabOf(uri) && !this.borrowed.has(path) ? warning : error;
    const takeNew = (): string[] => {
      const unmatched = new Map<string, number>();
      for (const key of known) unmatched.set(key, (unmatched.get(key) ?? 0) + 1);
      const fresh = vscode.languages.getDiagnostics(uri).filter((problem) => {
        const left = unmatched.get(keyOf(problem)) ?? 0;
        unmatched.set(keyOf(problem), left - 1);
        return left <= 0 && problem.severity <= mildest;
      });
      known = known.concat(fresh.map(keyOf));
      const lines = fresh
        .sort((a, b) => a.severity - b.severity)
        .slice(0, MAX_REPORTED)
        .map(describe);
      return fresh.length > MAX_REPORTED ? [...lines, `and ${fresh.length - MAX_REPORTED} more`] : lines;
    };
    return {
      collect: async (signal, onLate) => {
        const mode = vscode.workspace.getConfiguration("outrigger").get("diagnostics");
        if (mode === "off") return [];
        const reported = deferred();
        let onQuiet = reported.resolve;
        let quiet: NodeJS.Timeout | undefined;
        const store = this.restart(path, uri);
        store.add({ dispose: () => clearTimeout(quiet) });
        store.add(
          vscode.languages.onDidChangeDiagnostics(({ uris }) => {
            if (!uris.some(({ fsPath }) => fsPath === uri.fsPath)) return;
            clearTimeout(quiet);
            quiet = setTimeout(() => onQuiet(), QUIET_MS);
          }),
        );
        if (mode !== "open-files") this.show(path, uri).catch(() => {});
        await Promise.race([reported.promise, delay(WAIT_MS, signal).catch(() => {})]);
        onQuiet = () => {
          const late = takeNew();
          if (late.length > 0) onLate(late);
        };
        return takeNew();
      },
    };
  }

  dispose(): void {
    for (const store of this.watches.values()) store.dispose();
  }

  private restart(path: string, uri: vscode.Uri): DisposableStore {
    this.watches.get(path)?.dispose();
    const store = new DisposableStore();
    this.watches.set(path, store);
    const timer = setTimeout(() => {
      store.dispose();
      this.watches.delete(path);
      const tab = this.borrowed.delete(path) ? tabOf(uri) : undefined;
      if (tab && !tab.isActive && !tab.isDirty) void vscode.window.tabGroups.close(tab, true);
    }, WATCH_MS);
    store.add({ dispose: () => clearTimeout(timer) });
    return store;
  }

  /** Many servers, the editor's own for TypeScript among them, check only files that have a tab. */
  private async show(path: string, uri: vscode.Uri): Promise<void> {
    const { languageId } = await vscode.workspace.openTextDocument(uri);
    if (PROSE.has(languageId) || tabOf(uri)) return;
    this.borrowed.add(path);
    const options = { background: true, preview: false, preserveFocus: true, viewColumn: vscode.ViewColumn.One };
    await vscode.commands.executeCommand("vscode.open", uri, options);
  }
}
