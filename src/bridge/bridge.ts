import * as z from "zod";
import { serial } from "../base/async.ts";
import { messageOf, OutriggerError } from "../base/errors.ts";
import { setting } from "../protocol/settings.ts";
import type { ChatServices } from "./chat-feed.ts";
import type { BridgeServer } from "./server.ts";

const enabledSetting = setting("bridge.enabled", z.boolean().default(false));

export interface Bridge {
  /** Rejects while the bridge is off. */
  info(): Promise<{ url: string; token: string }>;
  dispose(): Promise<void>;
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
      server ??= await (await import("./server.ts")).startBridgeServer(app);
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
