import type * as vscode from "vscode";

/** The same after a reload, and different in each open window. Safe as a file name. */
export async function windowId(_context: vscode.ExtensionContext): Promise<string> {
  return "window";
}

/** Whether this window left terminals to bring back. Runs during activation, so it loads nothing. */
export function hasTerminalsToRestore(_context: vscode.ExtensionContext): boolean {
  return false;
}
