// Which of the editor's errors and warnings a chat's edits have brought.
import * as vscode from "vscode";
import { oneLine } from "../../base/text.ts";

const MAX_REPORTED = 20;
const { Error: ERROR, Warning: WARNING } = vscode.DiagnosticSeverity;

/** Without its place, since an edit moves the old problems. */
const keyOf = (uri: vscode.Uri, { severity, source, message }: vscode.Diagnostic): string =>
  `${uri.fsPath}\0${severity} ${source} ${message}`;

function describe([uri, { range, severity, message, source }]: [vscode.Uri, vscode.Diagnostic]): string {
  const place = `${vscode.workspace.asRelativePath(uri)}:${range.start.line + 1}`;
  return `${place}: ${severity === ERROR ? "error" : "warning"}: ${oneLine(message, 400)}${source ? ` (${source})` : ""}`;
}

export function textTabs(): Map<string, vscode.Tab> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return new Map(
    tabs.flatMap((tab) => (tab.input instanceof vscode.TabInputText ? [[tab.input.uri.fsPath, tab]] : [])),
  );
}

function* allProblems(): Generator<[vscode.Uri, vscode.Diagnostic]> {
  for (const [uri, problems] of vscode.languages.getDiagnostics()) {
    for (const problem of problems) if (uri.scheme === "file" && problem.severity <= WARNING) yield [uri, problem];
  }
}

function tally(counts: Map<string, number>, key: string): number {
  const count = (counts.get(key) ?? 0) + 1;
  counts.set(key, count);
  return count;
}

export class NewProblems {
  /** How often each problem was there before, or has been reported. */
  private known: Map<string, number> | undefined;
  /** The mildest problem to report in each edited file. Elsewhere it is an error. */
  private readonly edited = new Map<string, vscode.DiagnosticSeverity>();
  private readonly typedIn = new Set<string>();
  private openAtEdit = new Map<string, unknown>();

  /** `borrowed` tells that the file's tab is not the user's. */
  beforeEdit({ fsPath }: vscode.Uri, borrowed: boolean): void {
    const now = new Map<string, number>();
    for (const [uri, problem] of allProblems()) tally(now, keyOf(uri, problem));
    // What has been fixed is new if it comes back, and what is not yet reported stays new.
    const { known = now } = this;
    this.known = new Map([...now].map(([key, count]) => [key, Math.min(count, known.get(key) ?? 0)]));
    this.openAtEdit = textTabs();
    // Nobody has looked at a closed file, so its old warnings would all seem new.
    this.edited.set(fsPath, this.openAtEdit.has(fsPath) && !borrowed ? WARNING : ERROR);
  }

  /** The errors of a file that the user is typing in are not the agent's to fix, unless it edits that file too. */
  userChanged({ fsPath }: vscode.Uri): void {
    this.typedIn.add(fsPath);
  }

  /** One line for each problem that has not been taken before. */
  take(): string[] {
    const { known = new Map<string, number>() } = this;
    const open = textTabs();
    const now = new Map<string, number>();
    const fresh = [...allProblems()].filter(([uri, problem]) => {
      const { fsPath } = uri;
      const key = keyOf(uri, problem);
      if (tally(now, key) <= (known.get(key) ?? 0)) return false;
      tally(known, key);
      const mildest = this.edited.get(fsPath);
      if (mildest !== undefined) return problem.severity <= mildest;
      const justOpened = open.has(fsPath) && !this.openAtEdit.has(fsPath);
      return problem.severity === ERROR && !justOpened && !this.typedIn.has(fsPath);
    });
    const lines = fresh
      .sort(([, a], [, b]) => a.severity - b.severity)
      .slice(0, MAX_REPORTED)
      .map(describe);
    return fresh.length > MAX_REPORTED ? [...lines, `and ${fresh.length - MAX_REPORTED} more`] : lines;
  }
}
