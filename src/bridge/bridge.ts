import * as z from "zod";
import { serial } from "../base/async.ts";
import { codeOf, messageOf, OutriggerError } from "../base/errors.ts";
import { setting } from "../protocol/settings.ts";
import { activityOf, type ChatServices, feedOf } from "./chat-feed.ts";
import type { BridgeBackend } from "./routes.ts";
import type { BridgeServer } from "./server.ts";

const enabledSetting = setting("bridge.enabled", z.boolean().default(false));

export interface Bridge {
  /** Rejects while the bridge is off. */
  info(): Promise<{ url: string; token: string }>;
  dispose(): Promise<void>;
}

function backendOf(app: ChatServices): BridgeBackend {
  const { chats, sideChats, intake } = app;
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
      const chat = await sideChats.openAny(id);
      return {
        feed: feedOf(app, chat),
        prompt: async (text) => void (await intake.take(chat, { text })),
        cancel: () => intake.stop(chat),
        approve: (approvalId, answer) => chats.here(chat).replies.approve(approvalId, answer),
        answer: (questionId, answer) => chats.here(chat).replies.answer(questionId, answer),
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
export function createBridge(app: ChatServices): Bridge {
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
