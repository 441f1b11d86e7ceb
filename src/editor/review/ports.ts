import type * as vscode from "vscode";
import type { FilePorts } from "../../app/files.ts";

export function filePorts(_context: vscode.ExtensionContext): FilePorts {
  return {};
}
