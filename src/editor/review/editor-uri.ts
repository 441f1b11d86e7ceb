import { realpathSync } from "node:fs";
import { join, relative } from "node:path";
import * as vscode from "vscode";
import { isInside } from "../../disk/paths.ts";

/** The editor's name for a path that is free of links. They differ when a workspace folder was opened through one. */
export function editorUri(path: string): vscode.Uri {
  for (const { uri } of vscode.workspace.workspaceFolders ?? []) {
    if (isInside(uri.fsPath, path)) break;
    try {
      const real = realpathSync.native(uri.fsPath);
      if (isInside(real, path)) return vscode.Uri.file(join(uri.fsPath, relative(real, path)));
    } catch {
      // A folder that is gone holds no file.
    }
  }
  return vscode.Uri.file(path);
}
