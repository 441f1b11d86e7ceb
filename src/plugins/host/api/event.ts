import { PLUGIN_LIMITS } from "../../protocol/limits.ts";
import { allowance } from "../rate.ts";
import { type Handlers, overLimit, type PluginHost } from "./host.ts";

/** A subscriber this far behind misses events, so that a sender cannot drive it to its own limit. */
const MAX_BEHIND_BYTES = PLUGIN_LIMITS.backlogBytes / 2;

export function eventApi(host: PluginHost): Handlers<"event"> {
  const { events } = host.others;
  const names = new Set<string>();
  const exitEvents = new Map<string, { name: string; data: unknown }>();
  const rate = allowance(PLUGIN_LIMITS.eventRate);
  let missing = false;

  function deliver(name: string, data: unknown): void {
    const behind = host.child.backlog > MAX_BEHIND_BYTES;
    if (!behind) host.notify("event", name, data);
    else if (!missing) host.log("warn", "The plugin is too far behind with its events, and misses some.");
    missing = behind;
  }

  host.resources.add({
    dispose() {
      for (const name of names) events.unsubscribe(name, deliver);
      for (const { name, data } of exitEvents.values()) events.publish(name, data);
    },
  });

  return {
    "event.subscribe"({ name }) {
      if (names.size >= PLUGIN_LIMITS.subscriptions) overLimit(PLUGIN_LIMITS.subscriptions, "subscriptions");
      host.holds.add(names.add(name));
      events.subscribe(name, deliver);
    },
    "event.unsubscribe"({ name }) {
      names.delete(name);
      if (names.size === 0) host.holds.delete(names);
      events.unsubscribe(name, deliver);
    },
    "event.publish"({ name, data }, { bytes }) {
      if (rate(bytes)) events.publish(name, data);
      else host.child.fail("flood", "it flooded the event bus.");
    },
    "event.publishOnExit"({ key, event }) {
      exitEvents.delete(key);
      if (!event) return;
      if (exitEvents.size >= PLUGIN_LIMITS.servers) overLimit(PLUGIN_LIMITS.servers, "servers");
      exitEvents.set(key, event);
    },
  };
}
