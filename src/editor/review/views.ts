// How changes are shown: a tree of files and hunks, and buttons above each hunk in the file itself.
import { basename, dirname } from "node:path";
import * as vscode from "vscode";
import { oneLine } from "../../base/text.ts";
import type { ReviewHunk } from "../../review/review.ts";
import type { ChangedFiles, FileEntry } from "./changed-files.ts";

/** A row is also the argument of its buttons' commands. */
export interface Row {
  path: string;
  sessionId: string;
  hunkId?: string;
}

export function lineCounts(hunks: readonly ReviewHunk[]): { added: number; removed: number } {
  const sum = (side: "added" | "removed"): number => hunks.reduce((total, hunk) => total + hunk[side].length, 0);
  return { added: sum("added"), removed: sum("removed") };
}

export function summary(hunks: readonly ReviewHunk[]): string {
  const { added, removed } = lineCounts(hunks);
  return `+${added} −${removed}`;
}

function fileItem({ path, uri, sessionId, aside, change, error }: FileEntry): vscode.TreeItem {
  const folder = dirname(vscode.workspace.asRelativePath(uri));
  const warning =
    error ?? (change?.conflict ? "Changed again since, in the same place. A revert takes that back too." : undefined);
  const facts = [
    change && summary(change.hunks),
    change?.status !== "modified" && change?.status,
    folder !== "." && folder,
    aside && "side chat",
  ];
  const { Collapsed, None } = vscode.TreeItemCollapsibleState;
  return {
    id: path,
    label: basename(path),
    resourceUri: uri,
    iconPath: warning
      ? new vscode.ThemeIcon("warning", new vscode.ThemeColor("list.warningForeground"))
      : vscode.ThemeIcon.File,
    description: facts.filter(Boolean).join(" · "),
    tooltip: warning ? `${path}\n${warning}` : path,
    collapsibleState: change && change.hunks.length > 1 ? Collapsed : None,
    command: { command: "outrigger.review.openDiff", title: "Open Changes", arguments: [path, sessionId] },
  };
}

function hunkItem(row: Row, hunk: ReviewHunk): vscode.TreeItem {
  const line = hunk.added.find((text) => text.trim()) ?? hunk.removed.find((text) => text.trim()) ?? "";
  return {
    id: `${row.path}\0${hunk.id}`,
    label: oneLine(line, 80) || "Blank lines",
    description: `${summary([hunk])} · line ${hunk.newLine + 1}`,
    command: { command: "outrigger.review.openDiff", title: "Open Changes", arguments: [row] },
  };
}

export function changesTree(changes: ChangedFiles): vscode.TreeDataProvider<Row & { item: vscode.TreeItem }> {
  return {
    onDidChangeTreeData: changes.onDidChange,
    getTreeItem: ({ item }) => item,
    getChildren(parent) {
      const entries = changes.all();
      if (!parent)
        return entries.map((entry) => ({ path: entry.path, sessionId: entry.sessionId, item: fileItem(entry) }));
      return entries
        .find(({ path }) => path === parent.path)
        ?.change?.hunks.map((hunk) => {
          const row = { path: parent.path, sessionId: parent.sessionId, hunkId: hunk.id };
          return { ...row, item: hunkItem(row, hunk) };
        });
    },
  };
}

export function hunkLenses(changes: ChangedFiles): vscode.CodeLensProvider {
  return {
    onDidChangeCodeLenses: changes.onDidChange,
    provideCodeLenses(document) {
      const entry = changes.at(document.uri);
      return entry?.change?.hunks.flatMap((hunk) => {
        const range = document.lineAt(Math.min(hunk.newLine, document.lineCount - 1)).range;
        const row: Row = { path: entry.path, sessionId: entry.sessionId, hunkId: hunk.id };
        const lens = (title: string, command: string): vscode.CodeLens =>
          new vscode.CodeLens(range, { title, command: `outrigger.review.${command}`, arguments: [row] });
        return [lens("Keep", "keep"), lens("Revert", "revert"), lens(`Compare (${summary([hunk])})`, "openDiff")];
      });
    },
  };
}
