import * as vscode from "vscode";
import type { App, Chat, ForkOptions, SideChat } from "../../app/app.ts";
import { OutriggerError } from "../../base/errors.ts";
import { openAnyChat } from "../../bridge/bridge.ts";
import { attachmentsOf, slashCommandIn } from "../../chat/typed-text.ts";
import type { TurnResult } from "../../protocol/events.ts";
import type { Image } from "../../protocol/messages.ts";
import type { EditorContext } from "./editor-context.ts";
import type { MainView } from "./main-view.ts";
import type { SidePanels } from "./side-panels.ts";

/** The chat that took what was typed, and the turn that it started, if any. */
export interface Taken {
  chat: Chat;
  turn?: Promise<TurnResult>;
}

/** What commands and views both do with chats. */
export class ChatUi {
  /** For each chat, the last prompt that was sent its way. Reading mentions takes time. */
  private readonly arriving = new WeakMap<Chat, Promise<unknown>>();

  constructor(
    readonly app: App,
    readonly main: MainView,
    readonly panels: SidePanels,
    readonly editorContext: EditorContext,
  ) {}

  /** A chat or side chat, or without an id the current chat. */
  async chat(id: string | undefined): Promise<Chat> {
    return id === undefined ? this.app.currentChat.get() : openAnyChat(this.app, id);
  }

  async reveal(chat: Chat): Promise<void> {
    const side = this.app.sideChats.find(chat.id);
    if (side) this.panels.reveal(side);
    else await this.main.reveal(chat);
  }

  shows(chat: Chat): boolean {
    return this.main.shows(chat) || this.panels.shows(chat.id);
  }

  /** From a side chat, the new one is another fork of the same parent. */
  openSide(source: Chat, options: ForkOptions = {}): SideChat {
    const { sideChats } = this.app;
    const parent = sideChats.find(source.id)?.parent;
    const side = sideChats.fork(parent ?? source, parent ? { ...options, atSeq: undefined } : options);
    this.panels.reveal(side);
    return side;
  }

  async promote(id: string): Promise<Chat> {
    const chat = await this.app.sideChats.promote(id);
    await this.main.reveal(chat);
    return chat;
  }

  /** Runs a slash command or sends a prompt. Rejects when the text was not taken, so that the sender keeps it. */
  async take(chat: Chat, text: string, images: Image[] = []): Promise<Taken> {
    const slash = slashCommandIn(text);
    if (!slash) {
      const earlier = this.arriving.get(chat) ?? Promise.resolve();
      const taken = earlier.then(() => this.send(() => chat, chat.cwd, text, images));
      this.arriving.set(chat, Promise.allSettled([taken]));
      return taken;
    }
    const { name, argument } = slash;
    if (name === "side" || name === "new") {
      const open = (): Chat => (name === "side" ? this.openSide(chat).chat : this.startNew());
      return argument || images.length > 0 ? this.send(open, chat.cwd, argument, images) : { chat: open() };
    }
    if (name === "compact") await this.compact(chat, argument || undefined);
    else if (!argument) await vscode.commands.executeCommand("outrigger.model.pick", { sessionId: chat.id });
    else {
      await this.app.models.resolve(argument);
      chat.record({ type: "options", model: argument, reasoning: chat.state.reasoning });
    }
    return { chat };
  }

  /** Stops the turn at once, and then any that a prompt on its way starts. */
  async stop(chat: Chat): Promise<void> {
    const arriving = this.arriving.get(chat);
    const stopped = this.app.chats.here(chat).stop();
    await arriving;
    await Promise.all([stopped, chat.stop()]);
  }

  async compact(chat: Chat, focus?: string): Promise<void> {
    if (!(await chat.compact(focus))) throw new OutriggerError("bad-request", "This chat has nothing to compact yet.");
  }

  private startNew(): Chat {
    const chat = this.app.currentChat.startNew();
    void this.main.reveal();
    return chat;
  }

  /** Mentions are read first: they speak of the editor as it is before a panel opens, and may fail. */
  private async send(open: () => Chat, cwd: string, text: string, images: Image[]): Promise<Taken> {
    const attachments = await attachmentsOf(
      text,
      async (mention) => this.editorContext.mentions.get(mention)?.() ?? this.app.files.attach(cwd, mention),
    );
    const chat = open();
    const extras = { ...(attachments.length > 0 && { attachments }), ...(images.length > 0 && { images }) };
    return { chat, ...(await chat.deliver({ text, ...extras })) };
  }
}
