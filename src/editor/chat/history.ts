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
import { idArgument, textArgument } from "./arguments.ts";
import type { ChatUi } from "./chat-ui.ts";
import type { Dialog } from "./dialog.ts";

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

const attempt = (work: Promise<unknown>): void => void work.catch((error) => notify("error", messageOf(error)));

export function historyCommands(ui: ChatUi): Feature["commands"] {
  const { chats, sideChats, currentChat } = ui.app;
  // A promoted chat is exported with what it inherited.
  const markdownOf = (chat: Chat): string =>
    toMarkdown(chat.state.title, sideChats.find(chat.id) ? chat.events() : [...chat.log.backwards()].reverse());

  async function askName(chat: Chat, dialog: Dialog): Promise<void> {
    const title = await dialog.text({ title: "Rename Chat", value: chat.state.title });
    if (title?.trim()) chats.rename(chat, title);
  }

  async function showMarkdown(chat: Chat): Promise<void> {
    const document = await vscode.workspace.openTextDocument({ language: "markdown", content: markdownOf(chat) });
    await vscode.window.showTextDocument(document);
  }

  async function askDelete(id: string, title: string): Promise<void> {
    const tries = await sideChats.countUnapplied(id);
    const copies = tries === 1 ? "copy of one side chat" : `copies of ${tries} side chats`;
    const lost = tries > 0 ? `Changes that you have not applied from the ${copies} are lost. ` : "";
    const detail = `${lost}Its side chats close and its processes end. Your files stay as they are.`;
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

  function askWhich(dialog: Dialog): Promise<{ item: Item; pressed?: vscode.QuickInputButton } | undefined> {
    const picker = vscode.window.createQuickPick<Item>();
    let searching = new AbortController();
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
    picker.title = "Chat History";
    picker.placeholder = "Search titles, prompts and replies";
    picker.matchOnDetail = true;
    attempt(fill());
    return dialog.ask(picker, (answer, over) => {
      over.addEventListener("abort", () => searching.abort());
      picker.onDidChangeValue(() => over.aborted || attempt(fill()));
      picker.onDidAccept(() => picker.selectedItems[0] && answer({ item: picker.selectedItems[0] }));
      picker.onDidTriggerItemButton(({ item, button: pressed }) => answer({ item, pressed }));
    });
  }

  async function browseIn(dialog: Dialog): Promise<void> {
    for (let chosen = await askWhich(dialog); chosen; chosen = await askWhich(dialog)) {
      const { item, pressed } = chosen;
      if (pressed && pressed !== RENAME) dialog.takeKeys()?.close();
      if (pressed === DELETE) await askDelete(item.id, item.title);
      else if (pressed === RENAME) await (await chats.open(item.id)).use((chat) => askName(chat, dialog));
      else if (pressed) return showMarkdown(await chats.open(item.id));
      else return ui.reveal(await chats.open(item.id), dialog.takeKeys());
    }
  }

  /** Where the focus returns to. `menu` is what the chat view's menus pass. */
  const origin = (menu: unknown): Chat | undefined => (menu || ui.inMainView ? currentChat.get() : undefined);
  const browse = (menu?: unknown): void => attempt(ui.asking(origin(menu), browseIn));
  return {
    "outrigger.chat.history": browse,
    async "outrigger.chat.list"(given) {
      const query = textArgument(given, "query");
      const found = query ? await chats.search(query) : await chats.list();
      return found.map(({ id, title, cwd, updatedAt, problem }) => ({ sessionId: id, title, cwd, updatedAt, problem }));
    },
    "outrigger.chat.resume": async (id) =>
      id === undefined ? browse() : ui.reveal(await ui.chat(textArgument(id, "sessionId"))),
    async "outrigger.chat.rename"(first, given) {
      const id = idArgument(first);
      const chat = await ui.chat(id);
      if (id === undefined) return chat.use(() => ui.asking(origin(first), (dialog) => askName(chat, dialog)));
      const title = textArgument(given, "title")?.trim();
      if (!title) throw new OutriggerError("bad-request", "The new title is missing. Pass it after the session id.");
      chats.rename(chat, title);
    },
    async "outrigger.chat.export"(given) {
      const id = idArgument(given);
      const chat = await ui.chat(given === undefined ? ui.sideInFront : id);
      if (id === undefined) await showMarkdown(chat);
      return { markdown: markdownOf(chat) };
    },
    async "outrigger.chat.delete"(given) {
      const id = idArgument(given);
      if (id === undefined) return askDelete(currentChat.get().id, currentChat.get().state.title || "New chat");
      if (sideChats.find(id)) throw new OutriggerError("bad-request", "That is a side chat. Close it instead.");
      if (!(await chats.list()).some((chat) => chat.id === id)) chats.require(id);
      await chats.delete(id);
    },
  };
}
