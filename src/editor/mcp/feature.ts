import type * as vscode from "vscode";
import type { App } from "../../app/app.ts";
import type { Feature } from "../feature.ts";

export function mcpFeature(_app: App, _context: vscode.ExtensionContext): Feature {
  return { commands: {} };
}
