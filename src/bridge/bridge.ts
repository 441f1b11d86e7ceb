import * as z from "zod";
import { serial } from "../base/async.ts";
import { codeOf, messageOf, OutriggerError } from "../base/errors.ts";
import type { Chat } from "../chat/chat.ts";
import { setting } from "../protocol/settings.ts";
import { activityOf, type ChatParts, feedOf } from "./chat-feed.ts";
import type { BridgeBackend } from "./routes.ts";
import type { BridgeServer } from "./server.ts";

const enabledSetting = setting("bridge.enabled", z.boolean().default(false));

export interface Bridge {
  /** Rejects while the bridge is off. */
  info(): Promise<{ url: string; token: string }>;
  dispose(): Promise<void>;
}

/** A chat, or a side chat that may still have to come back from before a reload. */
export async function openAnyChat({ chats, sideChats }: ChatParts, id: string): Promise<Chat> {
  try {
    return await chats.open(id);
  } catch (error) {
    if (codeOf(error) !== "not-found") throw error;
    return (await sideChats.get(id).catch(() => Promise.reject(error))).chat;
  }
}

function backendOf(app: ChatParts): BridgeBackend {
  const { chats, sideChats } = app;
  const instances = new Map<string, string>();
  return {
    async sessions() {
      return (await chats.list()).map(({ id, title }) => {
        const chat = chats.find(id);
        if (chat) return { sessionId: id, title, status: activityOf(app, chat) };
        return { sessionId: id, title, status: chats.runsElsewhere(id) ? "elsewhere" : "idle" };
      });
    },
    async session(id) {
      const chat = await openAnyChat(app, id);
      return {
        feed: feedOf(app, chat),
        prompt: async (text) => void (await chat.deliver({ text })),
        cancel: () => chats.here(chat).stop(),
        approve: (approvalId, answer) => chats.here(chat).approve(approvalId, answer),
        answer: (questionId, answer) => chats.here(chat).answer(questionId, answer),
      };
    },
    async sideChat(sourceId, instanceKey, attachOnly) {
      const parent = await chats.open(sourceId).catch((error) => {
        throw codeOf(error) === "not-found" ? new OutriggerError("unknown-source", messageOf(error)) : error;
      });
      // Nothing is awaited from here on, so concurrent requests for one key meet the same side chat.
      for (const [key, id] of instances) if (!sideChats.find(id)) instances.delete(key);
      const key = `${sourceId}/${instanceKey}`;
      const known = sideChats.find(instances.get(key) ?? "");
      if (!known && attachOnly) throw new OutriggerError("not-found", "No open side chat has this instanceKey.");
      const { chat } = known ?? sideChats.fork(parent);
      instances.set(key, chat.id);
      return { sessionId: chat.id, inheritedEventCount: chat.log.inheritedCount };
    },
    async closeSideChat(id) {
      await sideChats.close((await sideChats.get(id)).id);
    },
  };
}

/** Keeps the HTTP bridge running exactly while the setting says so. */
export function createBridge(app: ChatParts): Bridge {
  const { settings, notify } = app.ports;
  const inOrder = serial();
  let server: BridgeServer | undefined;
  const stop = async (): Promise<undefined> => {
    server?.close();
    server = undefined;
  };
  const sync = (): Promise<BridgeServer | undefined> =>
    inOrder(async () => {
      if (!enabledSetting(settings)) return stop();
      server ??= await (await import("./server.ts")).startBridgeServer(backendOf(app));
      return server;
    });
  const follow = (): void =>
    void sync().catch((error) => notify("error", `The bridge did not start. ${messageOf(error)}`));
  const subscription = settings.onDidChange(follow);
  follow();
  return {
    async info() {
      const running = await sync();
      if (!running)
        throw new OutriggerError("bridge-off", "The bridge is off. Turn on the setting outrigger.bridge.enabled.");
      return { url: running.url, token: running.token };
    },
    dispose() {
      subscription.dispose();
      return inOrder(stop);
    },
  };
}
