import type * as vscode from "vscode";
import type { App } from "../../app/app.ts";
import type { Feature } from "../feature.ts";

export interface TerminalFeature extends Feature {
  /** The id of the process behind one of our tabs. */
  idOf(terminal: vscode.Terminal): string | undefined;
}

export function terminalFeature(_app: App, _context: vscode.ExtensionContext): TerminalFeature {
  return { commands: {}, idOf: () => undefined };
}
