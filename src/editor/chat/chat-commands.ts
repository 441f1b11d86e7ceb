import * as z from "zod";
import { pathsOf, rewind } from "../../chat/rewind.ts";
import { asMention } from "../../chat/typed-text.ts";
import type { Feature } from "../feature.ts";
import { rewindAsking } from "../review/dialogs.ts";
import { optionsArgument, replyOf, textArgument } from "./arguments.ts";
import { catchKeys, hasScratch } from "./caught-keys.ts";
import type { ChatUi } from "./chat-ui.ts";

const ofChat = { sessionId: z.string() };

export function chatCommands(ui: ChatUi): Feature["commands"] {
  const { app, main, editorContext } = ui;
  return {
    "outrigger.chat.open": async () =>
      void (await main.reveal(
        undefined,
        main.loaded && !hasScratch() ? undefined : catchKeys("Ask, or describe a change"),
      )),
    async "outrigger.chat.new"() {
      const { id } = app.currentChat.startNew();
      await main.reveal();
      return { sessionId: id };
    },
    async "outrigger.chat.send"(given, options) {
      const { sessionId, typed = true } = optionsArgument(options, { ...ofChat, typed: z.boolean() });
      const chat = await ui.chat(sessionId);
      const text = textArgument(given, "text");
      if (text === undefined) {
        const question = { title: "Send to Chat", prompt: "What should the agent do?" };
        const asked = await chat.use(() => ui.asking(chat, (dialog) => dialog.text(question)));
        return asked ? replyOf(await ui.takeAsked(chat, asked)) : undefined;
      }
      return replyOf(await (typed ? ui.takeTyped(chat, text) : app.intake.take(chat, { text })));
    },
    "outrigger.chat.stop": async (options) =>
      app.intake.stop(await ui.chat(optionsArgument(options, ofChat).sessionId)),
    async "outrigger.chat.rewind"(options) {
      const shape = { ...ofChat, toSeq: z.int().positive(), uncertain: z.boolean() };
      const { sessionId, toSeq: seq, uncertain } = optionsArgument(options, shape);
      const { review } = app.files;
      if (options !== undefined) return pathsOf(await rewind(review, await ui.chat(sessionId), { seq, uncertain }));
      const chat = await ui.chat(ui.sideInFront);
      const result = await chat.use(() => rewindAsking(review, chat));
      if (result && !chat.isSideChat) (await main.reveal(chat)).addToDraft(result.prompt);
      return result && pathsOf(result);
    },
    async "outrigger.chat.compact"(options) {
      const { sessionId, focus } = optionsArgument(options, { ...ofChat, focus: z.string() });
      await (await ui.chat(options === undefined ? ui.sideInFront : sessionId)).compact(focus);
    },
    async "outrigger.chat.addSelection"() {
      const { label } = editorContext.selection();
      // A file on disk is named by its lines, which stays right when the selection moves on.
      const saved = editorContext.editor?.document.uri.scheme === "file";
      const inFirstFolder = (await app.files.attach(app.currentChat.get().workspace, label)) !== undefined;
      (await main.reveal()).addToDraft(`@${saved && inFirstFolder ? asMention(label) : "selection"} `);
    },
  };
}
