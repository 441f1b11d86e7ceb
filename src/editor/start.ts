import type * as vscode from "vscode";
import { createApp } from "../app/app.ts";
import { OutriggerError } from "../base/errors.ts";
import { chatFeature } from "./chat/feature.ts";
import { copyFeature } from "./copy/feature.ts";
import type { Feature } from "./feature.ts";
import { generalFeature } from "./general.ts";
import { mcpFeature } from "./mcp/feature.ts";
import { modelFeature } from "./models/feature.ts";
import { pluginFeature } from "./plugins/feature.ts";
import { editorPorts } from "./ports.ts";
import { reviewFeature } from "./review/feature.ts";
import { terminalFeature } from "./terminals/feature.ts";

/** What `extension.ts` forwards to. */
export interface Features {
  run(command: string, args: unknown[]): unknown;
  tree(id: string): vscode.TreeDataProvider<unknown>;
  terminalProfile(id: string): Promise<vscode.TerminalProfile | undefined>;
  showChatIn(view: vscode.WebviewView): void;
  restoreSideChat(panel: vscode.WebviewPanel, state: unknown): Promise<void>;
  dispose(): Promise<void>;
}

export async function startFeatures(context: vscode.ExtensionContext): Promise<Features> {
  const app = createApp(await editorPorts(context));
  const terminals = terminalFeature(app, context);
  const chat = chatFeature(app, context, terminals);
  const features: Feature[] = [
    chat,
    generalFeature(app, context),
    terminals,
    modelFeature(app, chat.ui),
    reviewFeature(app, context),
    copyFeature(app, context, chat.panels),
    pluginFeature(app, context),
    mcpFeature(app, context),
  ];
  await chat.main.restoreCurrent();
  const find = <T>(id: string, table: (feature: Feature) => Record<string, T> | undefined): T => {
    const found = features.map((feature) => table(feature)?.[id]).find((entry) => entry !== undefined);
    if (!found) throw new OutriggerError("internal", `${id} is declared but has no handler.`);
    return found;
  };
  return {
    // An argument that was left out arrives as `null` from callers that speak JSON.
    run: (command, args) => find(command, ({ commands }) => commands)(...args.map((given) => given ?? undefined)),
    tree: (id) => find(id, ({ trees }) => trees),
    terminalProfile: (id) => find(id, ({ terminalProfiles }) => terminalProfiles)(),
    showChatIn: (view) => chat.main.attach(view),
    restoreSideChat: (panel, state) => chat.panels.restore(panel, state),
    dispose() {
      chat.panels.dispose();
      return app.dispose();
    },
  };
}
