import type { Chat } from "../agent/chat.ts";
import type { Chats } from "../agent/chats.ts";
import type { Event } from "../base/emitter.ts";
import type { Check } from "../protocol/doctor.ts";
import type { SideChats } from "../side-chat/side-chats.ts";
import type { Bridge } from "./bridge.ts";
import type { Clis } from "./clis.ts";
import type { Core } from "./core.ts";
import type { CurrentChat } from "./current-chat.ts";
import type { Files } from "./files.ts";
import type { Mcp } from "./mcp.ts";
import type { Models } from "./models.ts";
import type { Plugins } from "./plugins.ts";
import type { Terminals } from "./terminals.ts";

export { toMarkdown } from "../session/markdown.ts";
export type { ChatSummary } from "../session/store.ts";
export type { SideChat } from "../side-chat/side-chat.ts";
export type { ForkOptions } from "../side-chat/side-chats.ts";
export type { Chat };

/** The whole product, without the editor. */
export interface App extends Core {
  chats: Chats;
  sideChats: SideChats;
  currentChat: CurrentChat;
  current(): Chat | undefined;
  onDidChangeCurrent: Event<Chat>;
  models: Models;
  files: Files;
  terminals: Terminals;
  clis: Clis;
  plugins: Plugins;
  mcp: Mcp;
  bridge: Bridge;
  doctor(): Promise<Check[]>;
  dispose(): Promise<void>;
}
