import * as vscode from "vscode";
import * as z from "zod";
import { asMention } from "../../chat/typed-text.ts";
import type { Feature } from "../feature.ts";
import { optionsArgument, replyOf, textArgument } from "./arguments.ts";
import type { ChatUi } from "./chat-ui.ts";

const ofSession = { sessionId: z.string() };

export function chatCommands(ui: ChatUi): Feature["commands"] {
  const { app, main, panels, editorContext } = ui;
  return {
    "outrigger.chat.open": async () => void (await main.reveal()),
    async "outrigger.chat.new"() {
      const { id } = app.currentChat.startNew();
      await main.reveal();
      return { sessionId: id };
    },
    async "outrigger.chat.send"(given, options) {
      const chat = await ui.chat(optionsArgument(options, ofSession).sessionId);
      let text = textArgument(given, "text");
      if (text === undefined) {
        text = await vscode.window.showInputBox({ title: "Send to Chat", prompt: "What should the agent do?" });
        if (!text) return undefined;
        await ui.reveal(chat);
      }
      return replyOf(await ui.take(chat, text));
    },
    "outrigger.chat.stop": async (options) => ui.stop(await ui.chat(optionsArgument(options, ofSession).sessionId)),
    async "outrigger.chat.compact"(options) {
      const { sessionId = panels.active, focus } = optionsArgument(options, { ...ofSession, focus: z.string() });
      await ui.compact(await ui.chat(sessionId), focus);
    },
    async "outrigger.chat.addSelection"() {
      const { label } = editorContext.selection();
      // A file on disk is named by its lines, which stays right when the selection moves on.
      const saved = editorContext.editor?.document.uri.scheme === "file";
      const inFirstFolder = (await app.files.attach(app.currentChat.get().cwd, label)) !== undefined;
      (await main.reveal()).addToDraft(`@${saved && inFirstFolder ? asMention(label) : "selection"} `);
    },
  };
}
