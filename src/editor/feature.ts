import type * as vscode from "vscode";

/** Arguments come from keybindings and other extensions, so each handler validates its own. */
export type CommandHandler = (...args: unknown[]) => unknown;

/**
 * One area of the interface. `extension.ts` registers all that `package.json` declares and forwards to these on first
 * use, so a feature registers no declared command, tree view or terminal profile itself.
 */
export interface Feature {
  /** By full command id. */
  commands: Record<string, CommandHandler>;
  /** By view id. */
  trees?: Record<string, vscode.TreeDataProvider<unknown>>;
  /** By profile id. */
  terminalProfiles?: Record<string, () => Promise<vscode.TerminalProfile | undefined>>;
}
