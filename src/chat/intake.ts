// The one way into a chat for what a view, a command or the bridge sends.
import { deferred } from "../base/async.ts";
import { OutriggerError } from "../base/errors.ts";
import type { Attachment, Mentioned, Prompt, TurnResult } from "../protocol/events.ts";
import { MAX_IMAGES } from "../protocol/view-constants.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Chat } from "./chat.ts";
import type { Chats } from "./chats.ts";
import type { CurrentChat } from "./current-chat.ts";
import type { ModelChoice } from "./model-choice.ts";
import type { SideChats } from "./side/side-chats.ts";
import { attachmentsOf, slashCommandIn } from "./typed-text.ts";

/** The chat that took the text, and the turn that it started, if any. */
export interface Taken {
  chat: Chat;
  turn?: Promise<TurnResult>;
}

/** What reading text as the message box does needs of the editor. */
export interface TypingEditor {
  /** What a word such as `@selection` stands for, or `undefined` when it is none of the editor's. */
  mention(word: string): Attachment | Promise<Attachment> | undefined;
  /** Brings up a chat that a slash command opened. */
  show(chat: Chat): void;
  pickModel(chat: Chat): Promise<unknown>;
}

interface IntakeNeeds {
  chats: Chats;
  sideChats: SideChats;
  currentChat: CurrentChat;
  modelChoice(chat: Chat): ModelChoice;
  attach(workspace: Workspace, mention: string): Promise<Mentioned | undefined>;
}

export class Intake {
  /** For each chat, the last prompt that was sent its way. Reading mentions takes time, and the order must hold. */
  private readonly arriving = new WeakMap<Chat, Promise<unknown>>();

  constructor(private readonly needs: IntakeNeeds) {}

  /**
   * Resolves once the prompt is in the log, and rejects when it was not taken, so that the sender keeps it until then.
   * With `typedIn` the text may be a slash command and hold mentions. Without, it is sent as it is.
   */
  take(chat: Chat, prompt: Prompt, typedIn?: TypingEditor): Promise<Taken> {
    return chat.use(async () => {
      const slash = typedIn && slashCommandIn(prompt.text);
      if (!typedIn || !slash) {
        const earlier = this.arriving.get(chat) ?? Promise.resolve();
        const taken = earlier.then(async () => send(chat, await this.withMentions(chat, prompt, typedIn)));
        this.arriving.set(chat, Promise.allSettled([taken]));
        return taken;
      }
      const { name, argument } = slash;
      if (name === "compact") await chat.compact(argument || undefined);
      if (name === "model")
        await (argument ? this.needs.modelChoice(chat).setModel(argument) : typedIn.pickModel(chat));
      if (name === "compact" || name === "model") return { chat };
      // Mentions are read first: they speak of the editor as it is before a panel opens, and may fail.
      const first = await this.withMentions(chat, { ...prompt, text: argument }, typedIn);
      const opened =
        name !== "new"
          ? this.needs.sideChats.forkBeside(chat, { ownCopy: name === "try" }).chat
          : this.needs.currentChat.startNew();
      typedIn.show(opened);
      return argument || prompt.images ? send(opened, first) : { chat: opened };
    });
  }

  /** Stops the turn at once, and then any that a prompt on its way starts. */
  async stop(chat: Chat): Promise<void> {
    const arriving = this.arriving.get(chat);
    const stopped = this.needs.chats.here(chat).stop();
    await arriving;
    await Promise.all([stopped, chat.stop()]);
  }

  private async withMentions({ workspace }: Chat, prompt: Prompt, editor?: TypingEditor): Promise<Prompt> {
    if (!editor) return prompt;
    const resolve = async (word: string) => editor.mention(word) ?? this.needs.attach(workspace, word);
    const mentioned = await attachmentsOf(prompt.text, resolve);
    if (mentioned.length === 0) return prompt;
    const images = [...(prompt.images ?? []), ...mentioned.flatMap(({ image }) => image ?? [])];
    if (images.length > MAX_IMAGES)
      throw new OutriggerError("too-large", `A prompt can have ${MAX_IMAGES} images, with those that it mentions.`);
    const attachments = mentioned.map(({ label, text }) => ({ label, text }));
    return { ...prompt, attachments, ...(images.length > 0 && { images }) };
  }
}

async function send(chat: Chat, prompt: Prompt): Promise<Taken> {
  const logged = deferred();
  const turn = chat.send(prompt, {}, logged.resolve);
  const error = await Promise.race([logged.promise, turn.then((result) => result.error)]);
  if (error) throw new OutriggerError(error.code, error.message);
  return { chat, turn };
}
