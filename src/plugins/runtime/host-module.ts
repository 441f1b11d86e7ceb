// What a plugin gets from importing `wellspring/…` or `outrigger`.
import type { HostStatus, PluginLaunch } from "../protocol/calls.ts";
import { HOST_CONSTANTS } from "../protocol/limits.ts";
import { pathsOf } from "./api.ts";
import { EventBus, EventEntity, eventBus } from "./events.ts";
import { hookExports } from "./hooks.ts";
import { call } from "./host-link.ts";
import { registerHttpServer } from "./http-bus.ts";
import * as httpProtocol from "./http-bus-protocol.ts";

class SessionMessage {
  constructor(fields: { sessionId: string; content: string | string[]; type: string }) {
    Object.assign(this, fields);
  }
}

class Workspace {
  constructor(readonly root = "") {}
}

/** A chat by its id. As in Wellspring's sandbox, its history is empty. */
class Session {
  readonly events = [];
  readonly turns = [];

  constructor(readonly id: string) {}

  async message(content: string | string[], type = "message"): Promise<SessionMessage> {
    await call("session.message", this.id, [content].flat());
    return new SessionMessage({ sessionId: this.id, content, type });
  }
}

export function hostModules(launch: PluginLaunch, status: () => HostStatus): (specifier: string) => object | undefined {
  function getHost() {
    const { host } = launch;
    if (!host) throw new Error('getHost() needs "getHost" in wellspring.sandbox.hostApi of package.json.');
    return {
      getStatus: status,
      getOS: () => host.os,
      getPaths: () => pathsOf(launch),
      getPlugins: () => host.plugins.map(({ status, ...plugin }) => ({ ...plugin, getStatus: () => status })),
    };
  }

  const index = {
    ...HOST_CONSTANTS,
    ...hookExports,
    ...{ Session, SessionMessage, Workspace, EventBus, EventEntity, eventBus, getHost },
    getSession: async (id: string) => ((await call("session.exists", id)) ? new Session(id) : null),
    shutdown: () => call("host.shutdown"),
  };
  const httpClient = { registerHttpServer };

  return (specifier) => {
    const match = /^(?:wellspring|outrigger|@xyit\/wellspring)(?:\/(.*?)(?:\.[jt]s)?)?$/.exec(specifier);
    if (!match) return undefined;
    const path = match[1] ?? "api/host";
    if (/^api\/host(?:\/[\w-]+)?$/.test(path)) return index;
    if (path === "api/plugin/http-client") return httpClient;
    if (path === "api/plugin/http-protocol") return httpProtocol;
    throw new Error(`${specifier} is internal to Wellspring. Plugins can import api/host/… and api/plugin/… only.`);
  };
}
