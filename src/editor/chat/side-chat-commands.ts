import * as vscode from "vscode";
import * as z from "zod";
import { OutriggerError } from "../../base/errors.ts";
import type { SideChat } from "../../chat/side/side-chat.ts";
import { asUnknownSource, type ForkOptions } from "../../chat/side/side-chats.ts";
import type { Feature } from "../feature.ts";
import { pickModel } from "../models/picker.ts";
import { plainLabel } from "../notify.ts";
import { optionsArgument, replyOf, textArgument } from "./arguments.ts";
import type { ChatUi } from "./chat-ui.ts";

const origin = {
  sourceId: z.string(),
  terminalId: z.string(),
  model: z.string(),
  atSeq: z.int().positive(),
  ownCopy: z.boolean(),
};
type Origin = Partial<z.infer<z.ZodObject<typeof origin>>>;

export function sideChatCommands(ui: ChatUi): Feature["commands"] {
  const { app, panels, editorContext } = ui;

  async function open({ sourceId, terminalId, ...options }: Origin & ForkOptions): Promise<SideChat> {
    const source = await ui.chat(sourceId).catch(asUnknownSource);
    if (terminalId === undefined) return ui.openSide(source, options);
    const subject = (): ReturnType<typeof editorContext.process> => editorContext.process(terminalId);
    return ui.openSide(source, { ...options, subject, about: await source.use(subject) });
  }

  const opened = async (side: SideChat | Promise<SideChat>): Promise<{ sessionId: string }> => ({
    sessionId: (await side).id,
  });

  /** The side chat that was named, else the one in front, else the user's choice. */
  async function choose(given: unknown): Promise<SideChat | undefined> {
    const [first, second] = panels.ids;
    const id = textArgument(given, "sessionId") ?? panels.active ?? (second ? undefined : first);
    if (id !== undefined) return app.sideChats.get(id);
    if (!first) throw new OutriggerError("not-found", "No side chat is open.");
    const sides = panels.ids.flatMap((shown) => app.sideChats.find(shown) ?? []);
    const items = sides.map((side) => ({ label: plainLabel(side.chat.state.title || "Side Chat"), side }));
    return (await vscode.window.showQuickPick(items, { title: "Which side chat?" }))?.side;
  }

  return {
    "outrigger.sideChat.open": (options) => opened(open(optionsArgument(options, origin))),
    async "outrigger.sideChat.ask"(given, options) {
      const { sessionId, ...from } = optionsArgument(options, { ...origin, sessionId: z.string() });
      const text =
        textArgument(given, "text") ??
        (await vscode.window.showInputBox({
          title: "Ask in a Side Chat",
          prompt: "The main chat goes on undisturbed.",
        }));
      if (text === undefined) return undefined;
      if (text.trim() === "") throw new OutriggerError("empty-prompt", "The question is empty. Type one.");
      const side = sessionId === undefined ? await open(from) : await app.sideChats.get(sessionId);
      return replyOf(await ui.takeTyped(side.chat, text));
    },
    "outrigger.sideChat.aboutSelection": () => opened(open({ about: editorContext.selection() })),
    async "outrigger.sideChat.aboutTerminal"(clicked) {
      const terminal = vscode.window.terminals.find((one) => one === clicked) ?? editorContext.activeTerminal();
      const terminalId = editorContext.terminals.idOf(terminal);
      return opened(open(terminalId ? { terminalId } : { about: await editorContext.terminal(terminal) }));
    },
    async "outrigger.sideChat.onAnotherModel"() {
      const model = await pickModel(app);
      return model === undefined ? undefined : opened(open({ model }));
    },
    async "outrigger.sideChat.sendBack"(id, given) {
      const text = textArgument(given, "text");
      if (id !== undefined && text === undefined) {
        throw new OutriggerError("bad-request", "The text to send back is missing. Pass it after the session id.");
      }
      const side = await choose(id);
      if (side && text === undefined) panels.reveal(side).beginSendBack();
      else if (text !== undefined) side?.sendBack(text);
    },
    async "outrigger.sideChat.promote"(id) {
      const side = await choose(id);
      // A program that promotes a side chat leaves the current chat as it is.
      if (side) await (id === undefined ? ui.promote(side.id) : app.sideChats.promote(side.id));
    },
    async "outrigger.sideChat.close"(id) {
      const side = await choose(id);
      if (side) await app.sideChats.close(side.id);
    },
    async "outrigger.sideChat.reopen"() {
      const side = await app.sideChats.reopen();
      panels.reveal(side);
      return opened(side);
    },
  };
}
