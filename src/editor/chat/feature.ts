import type * as vscode from "vscode";
import type { App } from "../../app/app.ts";
import { lazy } from "../../base/async.ts";
import type { EditorHandlers } from "../../bridge/view-connection.ts";
import type { Feature } from "../feature.ts";
import type { TerminalFeature } from "../terminals/feature.ts";
import { callForAttention } from "./attention.ts";
import { chatCommands } from "./chat-commands.ts";
import { ChatUi } from "./chat-ui.ts";
import { EditorContext } from "./editor-context.ts";
import { historyCommands } from "./history.ts";
import { MainView } from "./main-view.ts";
import { sideChatCommands } from "./side-chat-commands.ts";
import { SidePanels } from "./side-panels.ts";
import { viewHandlers } from "./view-handlers.ts";

export interface ChatFeature extends Feature {
  ui: ChatUi;
  main: MainView;
  panels: SidePanels;
}

export function chatFeature(app: App, context: vscode.ExtensionContext, terminals: TerminalFeature): ChatFeature {
  const handlers: () => EditorHandlers = lazy(() => viewHandlers(ui));
  const main = new MainView(app, context, handlers);
  const panels = new SidePanels(app, context, handlers);
  const editorContext = new EditorContext(app, terminals);
  const ui = new ChatUi(app, main, panels, editorContext);
  context.subscriptions.push(panels, editorContext, callForAttention(ui));
  return { ui, main, panels, commands: { ...chatCommands(ui), ...sideChatCommands(ui), ...historyCommands(ui) } };
}
