import * as vscode from "vscode";
import type { App } from "../../app/app.ts";
import type { Chat } from "../../chat/chat.ts";
import type { Taken } from "../../chat/intake.ts";
import type { SideChat } from "../../chat/side/side-chat.ts";
import type { ForkOptions } from "../../chat/side/side-chats.ts";
import type { Image } from "../../protocol/messages.ts";
import type { EditorContext } from "./editor-context.ts";
import type { MainView } from "./main-view.ts";
import type { SidePanels } from "./side-panels.ts";

/** Where chats are shown, for commands and views. */
export class ChatUi {
  constructor(
    readonly app: App,
    readonly main: MainView,
    readonly panels: SidePanels,
    readonly editorContext: EditorContext,
  ) {}

  /** A chat or side chat, or without an id the current chat. */
  async chat(id: string | undefined): Promise<Chat> {
    return id === undefined ? this.app.currentChat.get() : this.app.sideChats.openAny(id);
  }

  async reveal(chat: Chat): Promise<void> {
    const side = this.app.sideChats.find(chat.id);
    if (side) this.panels.reveal(side);
    else await this.main.reveal(chat);
  }

  shows(chat: Chat): boolean {
    return this.main.shows(chat) || this.panels.shows(chat.id);
  }

  openSide(source: Chat, options: ForkOptions = {}): SideChat {
    const side = this.app.sideChats.forkBeside(source, options);
    this.panels.reveal(side);
    return side;
  }

  async promote(id: string): Promise<Chat> {
    const chat = await this.app.sideChats.promote(id);
    await this.main.reveal(chat);
    return chat;
  }

  /** Takes text as the message box does. */
  takeTyped(chat: Chat, text: string, images: Image[] = []): Promise<Taken> {
    return this.app.intake.take(
      chat,
      { text, ...(images.length > 0 && { images }) },
      {
        mention: (word) => this.editorContext.mentions.get(word)?.(),
        show: (opened) => void this.reveal(opened),
        pickModel: async ({ id }) => vscode.commands.executeCommand("outrigger.model.pick", { sessionId: id }),
      },
    );
  }
}
