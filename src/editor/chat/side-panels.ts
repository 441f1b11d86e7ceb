import * as vscode from "vscode";
import type { App } from "../../app/app.ts";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { type CaughtKeys, type EditorHandlers, ViewConnection } from "../../bridge/view-connection.ts";
import type { SideChat } from "../../chat/side/side-chat.ts";
import { closeAsking } from "../copy/closing.ts";
import { notify } from "../notify.ts";
import { loadChatPage } from "./page.ts";
import { SIDE_CHAT_PANEL } from "./view-ids.ts";

const UNTITLED = "Side Chat";
const TITLE_CHARS = 28;
/** A tab that moves is closed and opened again. */
const TAB_SETTLE_MS = 2_000;

interface Shown {
  panel: vscode.WebviewPanel;
  connection: ViewConnection;
}

const isSideTab = ({ input }: vscode.Tab): boolean =>
  input instanceof vscode.TabInputWebview && input.viewType.endsWith(SIDE_CHAT_PANEL);

/** One editor panel for each side chat that the user sees. Closing the panel closes the chat. */
export class SidePanels implements vscode.Disposable {
  private readonly shown = new Map<string, Shown>();
  /** Side chats from before a reload. The editor hands over a panel only when its tab is first selected. */
  private readonly asleep: Set<string>;
  private readonly subscriptions: vscode.Disposable[];
  private readonly key: string;
  private sweeping: NodeJS.Timeout | undefined;
  private disposed = false;

  constructor(
    private readonly app: App,
    private readonly context: vscode.ExtensionContext,
    private readonly handlers: () => EditorHandlers,
  ) {
    this.key = `sideChats:${app.ports.windowId}`;
    this.asleep = app.sideChats.asleep;
    for (const id of context.workspaceState.get<string[]>(this.key, [])) this.asleep.add(id);
    this.subscriptions = [
      app.sideChats.onDidLeave(({ id }) => this.forget(id)?.panel.dispose()),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => closed.some(isSideTab) && this.sweepSoon()),
    ];
    this.sweepSoon();
  }

  /** The side chat whose panel is the active editor, which it stays while the focus is in a side bar. */
  get active(): string | undefined {
    return [...this.shown].find(([, { panel }]) => panel.active)?.[0];
  }

  focusedAt(id: string): number {
    return this.shown.get(id)?.connection.focusedAt ?? 0;
  }

  get ids(): string[] {
    return [...this.shown.keys()];
  }

  shows(id: string): boolean {
    return this.shown.get(id)?.panel.visible === true;
  }

  /** With `keys` the focus stays where they are caught, until the page can take it. */
  reveal(side: SideChat, keys?: CaughtKeys): ViewConnection {
    const preserveFocus = keys !== undefined;
    let shown = this.shown.get(side.id);
    if (!(keys && shown?.panel.visible)) shown?.panel.reveal(undefined, preserveFocus);
    if (!shown) {
      // Further side chats join the group of the last. One that has only just opened has no column yet.
      const last = [...this.shown.values()].at(-1)?.panel;
      const viewColumn = last?.viewColumn ?? (last?.active ? vscode.ViewColumn.Active : vscode.ViewColumn.Beside);
      const options = { retainContextWhenHidden: true };
      const panel = vscode.window.createWebviewPanel(SIDE_CHAT_PANEL, UNTITLED, { viewColumn, preserveFocus }, options);
      shown = this.attach(side, panel);
      this.keepScratchCopy(side);
    }
    const { panel, connection } = shown;
    if (keys) connection.takeKeys(keys, () => panel.reveal());
    else connection.focus();
    return connection;
  }

  async restore(panel: vscode.WebviewPanel, state: unknown): Promise<void> {
    const id = (state as { sessionId?: unknown } | undefined)?.sessionId;
    // Closed through a command meanwhile, or shown in a new panel.
    if (typeof id !== "string" || this.shown.has(id)) return panel.dispose();
    try {
      this.attach(await this.app.sideChats.get(id), panel);
    } catch (error) {
      panel.dispose();
      void notify("warning", `A side chat could not be brought back. ${messageOf(error)}`);
    }
  }

  /** The window is closing or reloading, which must not close the side chats. */
  dispose(): void {
    this.disposed = true;
    clearTimeout(this.sweeping);
    for (const subscription of this.subscriptions) subscription.dispose();
  }

  private attach(side: SideChat, panel: vscode.WebviewPanel): Shown {
    const { webview } = panel;
    const { extensionUri } = this.context;
    loadChatPage(webview, extensionUri, "side");
    panel.iconPath = new vscode.ThemeIcon("comment-discussion");
    const connection = new ViewConnection(
      this.app,
      side.chat,
      {
        post: (message) => void webview.postMessage(message),
        onStatus({ title, status }) {
          const name = title ? `Side: ${oneLine(title, TITLE_CHARS)}` : UNTITLED;
          panel.title = status === "waiting" ? `● ${name}` : name;
        },
      },
      this.handlers(),
    );
    webview.onDidReceiveMessage((message) => connection.receive(message));
    panel.onDidDispose(() => {
      connection.dispose();
      if (!this.disposed && this.forget(side.id)) this.close(side.id);
    });
    const shown = { panel, connection };
    this.shown.set(side.id, shown);
    this.asleep.delete(side.id);
    this.remember();
    return shown;
  }

  private keepScratchCopy(side: SideChat): void {
    try {
      this.app.sideChats.keepScratchCopy(side);
    } catch (error) {
      void notify("warning", `This side chat will not survive a reload. ${messageOf(error)}`);
    }
  }

  private close(id: string): void {
    closeAsking(this.app, id, (side) => this.reveal(side)).catch((error) =>
      notify("error", `The side chat did not close. ${messageOf(error)}`),
    );
  }

  private forget(id: string): Shown | undefined {
    const shown = this.shown.get(id);
    this.shown.delete(id);
    this.asleep.delete(id);
    this.remember();
    return shown;
  }

  private remember(): void {
    const ids = [...this.shown.keys(), ...this.asleep];
    void this.context.workspaceState.update(this.key, ids.length > 0 ? ids : undefined);
  }

  /** A tab that was closed while asleep fires no event of its own, so its absence is the only sign. */
  private sweepSoon(): void {
    if (this.asleep.size === 0) return;
    clearTimeout(this.sweeping);
    this.sweeping = setTimeout(() => {
      const groups = vscode.window.tabGroups.all;
      const tabs = groups.flatMap((group) => group.tabs).filter(isSideTab);
      if (groups.length > 0 && tabs.length <= this.shown.size) for (const id of [...this.asleep]) this.close(id);
    }, TAB_SETTLE_MS);
  }
}
