import type { Event } from "../base/emitter.ts";
import type { Bridge } from "../bridge/bridge.ts";
import type { Chat } from "../chat/chat.ts";
import type { Chats } from "../chat/chats.ts";
import type { CurrentChat } from "../chat/current-chat.ts";
import type { SideChats } from "../chat/side/side-chats.ts";
import type { Models } from "../models/models.ts";
import type { Plugins } from "../plugins/plugins.ts";
import type { Check } from "../protocol/doctor.ts";
import type { Clis } from "../terminals/clis.ts";
import type { Terminals } from "../terminals/terminals.ts";
import type { Files } from "../tools/files/files.ts";
import type { Mcp } from "../tools/mcp/servers.ts";
import type { Core } from "./core.ts";

export type { SideChat } from "../chat/side/side-chat.ts";
export type { ForkOptions } from "../chat/side/side-chats.ts";
export { toMarkdown } from "../chat-log/markdown.ts";
export type { ChatSummary } from "../chat-log/store.ts";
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
