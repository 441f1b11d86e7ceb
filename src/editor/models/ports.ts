import type * as vscode from "vscode";
import type { ModelPorts } from "../../app/models.ts";

export function modelPorts(_context: vscode.ExtensionContext): ModelPorts {
  return {};
}
