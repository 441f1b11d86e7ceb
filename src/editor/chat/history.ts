// Stored chats: search, resume, rename, export and delete.
import { basename } from "node:path";
import * as vscode from "vscode";
import { delay } from "../../base/async.ts";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import type { Chat } from "../../chat/chat.ts";
import { toMarkdown } from "../../chat-log/markdown.ts";
import type { ChatSummary } from "../../chat-log/store.ts";
import type { Feature } from "../feature.ts";
import { confirm, notify, plainLabel } from "../notify.ts";
import { textArgument } from "./arguments.ts";
import type { ChatUi } from "./chat-ui.ts";

/** Older chats are found by searching. */
const MAX_LISTED = 500;
const TYPING_PAUSE_MS = 200;

type Item = vscode.QuickPickItem & { id: string; title: string };

const button = (icon: string, tooltip: string): vscode.QuickInputButton => ({
  iconPath: new vscode.ThemeIcon(icon),
  tooltip,
});
const RENAME = button("edit", "Rename");
const EXPORT = button("markdown", "Export as Markdown");
const DELETE = button("trash", "Delete");

export function historyCommands(ui: ChatUi): Feature["commands"] {
  const { chats, sideChats, currentChat } = ui.app;
  // A promoted chat is exported with what it inherited.
  const markdownOf = (chat: Chat): string =>
    toMarkdown(chat.state.title, sideChats.find(chat.id) ? chat.events() : [...chat.log.backwards()].reverse());

  async function askName(chat: Chat): Promise<void> {
    const title = await vscode.window.showInputBox({ title: "Rename Chat", value: chat.state.title });
    if (title?.trim()) chats.rename(chat, title);
  }

  async function showMarkdown(chat: Chat): Promise<void> {
    const document = await vscode.workspace.openTextDocument({ language: "markdown", content: markdownOf(chat) });
    await vscode.window.showTextDocument(document);
  }

  async function askDelete(id: string, title: string): Promise<void> {
    const detail = "Its side chats close and its processes end. Your files stay as they are.";
    if (await confirm(`Delete the chat “${title}”?`, detail, "Delete")) await chats.delete(id);
  }

  function itemOf({ id, title, cwd, updatedAt, problem, excerpt }: ChatSummary & { excerpt?: string }): Item {
    const when = new Date(updatedAt).toLocaleString(vscode.env.language, { dateStyle: "medium", timeStyle: "short" });
    const icon = problem ? "error" : chats.find(id)?.running ? "loading~spin" : "comment";
    const facts = problem ? [] : [when, basename(cwd), id === currentChat.peek()?.id && "current"];
    const detail = problem ?? (excerpt === title ? undefined : excerpt);
    return {
      id,
      title,
      label: plainLabel(title),
      iconPath: new vscode.ThemeIcon(icon),
      description: plainLabel(facts.filter(Boolean).join(" · ")),
      detail: detail && plainLabel(detail),
      alwaysShow: true,
      buttons: problem ? [DELETE] : [RENAME, EXPORT, DELETE],
    };
  }

  function browse(): void {
    const picker = vscode.window.createQuickPick<Item>();
    let searching = new AbortController();
    const attempt = (work: Promise<unknown>): void => void work.catch((error) => notify("error", messageOf(error)));
    const fill = async (): Promise<void> => {
      searching.abort();
      searching = new AbortController();
      const { signal } = searching;
      const query = picker.value.trim();
      picker.busy = true;
      if (query) await delay(TYPING_PAUSE_MS);
      if (signal.aborted) return;
      const found = query ? await chats.search(query, signal) : await chats.list();
      if (signal.aborted) return;
      const titled = found.filter(({ title }) => title);
      picker.items = titled.slice(0, MAX_LISTED).map(itemOf);
      picker.busy = false;
    };
    const act = async ({ id, title }: Item, pressed?: vscode.QuickInputButton): Promise<void> => {
      picker.hide();
      if (pressed === DELETE) await askDelete(id, title);
      else if (pressed === RENAME) await (await chats.open(id)).use(askName);
      else return pressed ? showMarkdown(await chats.open(id)) : ui.reveal(await chats.open(id));
      browse();
    };
    picker.title = "Chat History";
    picker.placeholder = "Search titles, prompts and replies";
    picker.matchOnDetail = true;
    picker.onDidChangeValue(() => attempt(fill()));
    picker.onDidAccept(() => picker.selectedItems[0] && attempt(act(picker.selectedItems[0])));
    picker.onDidTriggerItemButton(({ item, button: pressed }) => attempt(act(item, pressed)));
    picker.onDidHide(() => {
      searching.abort();
      picker.dispose();
    });
    picker.show();
    attempt(fill());
  }

  const sessionId = (given: unknown): string | undefined => textArgument(given, "sessionId");
  return {
    "outrigger.chat.history": browse,
    async "outrigger.chat.list"(given) {
      const query = textArgument(given, "query");
      const found = query ? await chats.search(query) : await chats.list();
      return found.map(({ id, title, cwd, updatedAt, problem }) => ({ sessionId: id, title, cwd, updatedAt, problem }));
    },
    "outrigger.chat.resume": async (id) => (id === undefined ? browse() : ui.reveal(await ui.chat(sessionId(id)))),
    async "outrigger.chat.rename"(id, given) {
      const chat = await ui.chat(sessionId(id));
      if (id === undefined) return chat.use(askName);
      const title = textArgument(given, "title")?.trim();
      if (!title) throw new OutriggerError("bad-request", "The new title is missing. Pass it after the session id.");
      chats.rename(chat, title);
    },
    async "outrigger.chat.export"(id) {
      const chat = await ui.chat(sessionId(id) ?? ui.panels.active);
      if (id === undefined) await showMarkdown(chat);
      return { markdown: markdownOf(chat) };
    },
    async "outrigger.chat.delete"(given) {
      const id = sessionId(given);
      if (id === undefined) return askDelete(currentChat.get().id, currentChat.get().state.title || "New chat");
      if (sideChats.find(id)) throw new OutriggerError("bad-request", "That is a side chat. Close it instead.");
      if (!(await chats.list()).some((chat) => chat.id === id)) chats.require(id);
      await chats.delete(id);
    },
  };
}
