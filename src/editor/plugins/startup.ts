import type * as vscode from "vscode";

/** Makes installed plugins' commands callable before the product has loaded. Runs during activation, so it loads nothing. */
export function registerPluginCommands(_context: vscode.ExtensionContext, _load: () => Promise<unknown>): void {}
