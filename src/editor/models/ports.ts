import * as vscode from "vscode";
import type { ModelPorts } from "../../models/models.ts";
import { editorModels } from "./editor-models.ts";

export function modelPorts(context: vscode.ExtensionContext): ModelPorts {
  const http = (): vscode.WorkspaceConfiguration => vscode.workspace.getConfiguration("http");
  return {
    editorModels,
    onDidChangeSecrets: (listener) => context.secrets.onDidChange(listener),
    proxy: {
      get() {
        const url = http().get<string>("proxy");
        return url ? { url, noProxy: http().get<string[]>("noProxy") ?? [] } : undefined;
      },
      async set(proxy) {
        await http().update("proxy", proxy?.url, vscode.ConfigurationTarget.Global);
        await http().update(
          "noProxy",
          proxy?.noProxy.length ? proxy.noProxy : undefined,
          vscode.ConfigurationTarget.Global,
        );
      },
    },
  };
}
