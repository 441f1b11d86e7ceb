import { unwatchFile, watchFile } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import { messageOf } from "../../base/errors.ts";
import { REGISTRY_POLL_MS, registryFile, WORKSPACE_PLUGINS } from "../../plugins/install/layout.ts";
import { readPluginIndex } from "../../plugins/install/startup-index.ts";
import { ANNOUNCED, AVAILABLE_COMMANDS, RUN_COMMAND, SYNC_COMMANDS } from "./ids.ts";

const workspace = {
  folders: () => (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath),
  trusted: () => vscode.workspace.isTrusted,
};

async function hasNewOffers(context: vscode.ExtensionContext): Promise<boolean> {
  if (!workspace.trusted()) return false;
  const announced = context.workspaceState.get<string[]>(ANNOUNCED, []);
  for (const root of workspace.folders().map((folder) => join(folder, WORKSPACE_PLUGINS))) {
    // Most workspaces have no such folder.
    const entries = await readdir(root, { withFileTypes: true }).catch(() => []);
    if (entries.some((entry) => entry.isDirectory() && !announced.includes(join(root, entry.name)))) return true;
  }
  return false;
}

/**
 * Keeps installed plugins' commands callable, also before the features have loaded. Runs during activation, so it reads
 * one file, and loads the features only afterwards and only for a plugin that cannot wait for its first use.
 */
export function registerPluginCommands(context: vscode.ExtensionContext, load: () => Promise<unknown>): void {
  const storageDir = context.globalStorageUri.fsPath;
  const registered = new Map<string, vscode.Disposable>();
  let published = "";

  const loadSoon = (): void =>
    void setTimeout(() =>
      load().catch((error) => vscode.window.showErrorMessage(`Outrigger could not start: ${messageOf(error)}`)),
    );

  function sync(): Thenable<unknown> | undefined {
    const { commands, needsFeatures } = readPluginIndex(storageDir, workspace);
    if (needsFeatures) loadSoon();
    const wanted = new Set(commands.map(({ command }) => command));
    for (const [command, registration] of registered) {
      if (wanted.has(command)) continue;
      registration.dispose();
      registered.delete(command);
    }
    for (const { command, plugin } of commands) {
      if (registered.has(command)) continue;
      const name = command.slice(command.lastIndexOf(".") + 1);
      // A keybinding passes its `args` as one value.
      const run = (...argv: unknown[]) => vscode.commands.executeCommand(RUN_COMMAND, plugin, name, ...argv.flat());
      registered.set(command, vscode.commands.registerCommand(command, run));
    }
    if (published === [...wanted].join()) return undefined;
    published = [...wanted].join();
    return vscode.commands.executeCommand("setContext", AVAILABLE_COMMANDS, `,${published},`);
  }

  function lookAround(): void {
    sync();
    void hasNewOffers(context).then((found) => found && loadSoon());
  }

  watchFile(registryFile(storageDir), { interval: REGISTRY_POLL_MS, persistent: false }, sync);
  context.subscriptions.push(
    vscode.commands.registerCommand(SYNC_COMMANDS, sync),
    vscode.workspace.onDidGrantWorkspaceTrust(lookAround),
    vscode.workspace.onDidChangeWorkspaceFolders(lookAround),
    new vscode.Disposable(() => {
      unwatchFile(registryFile(storageDir), sync);
      for (const registration of registered.values()) registration.dispose();
    }),
  );
  lookAround();
}
