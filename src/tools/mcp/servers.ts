import { Emitter, type Event } from "../../base/emitter.ts";
import { OutriggerError } from "../../base/errors.ts";
import type { Check } from "../../protocol/doctor.ts";
import type { WindowPorts } from "../../protocol/ports.ts";
import type { Tool } from "../tool.ts";
import { configOf, isDisabled, mcpServersSetting } from "./config.ts";
import { McpServer, type ServerState } from "./server.ts";

export interface McpStatus {
  name: string;
  status: ServerState;
  error?: string;
  tools: { name: string; description: string }[];
}

export interface Mcp {
  /** Starts nothing. */
  list(): McpStatus[];
  /** Resolves once the server runs or has failed. */
  restart(name: string): Promise<McpStatus>;
  /** The end of what the server has written to its standard error. */
  log(name: string): string;
  onDidChange: Event<void>;
  tools(): Promise<readonly Tool[]>;
  doctor(): Promise<Check[]>;
  dispose(): Promise<void>;
}

/** A turn waits this long for a server that is starting. A slower one joins a later turn. */
const START_WAIT_MS = 10_000;
/** A server that never started is tried again in the background, no more often than this. */
const RETRY_AFTER_MS = 60_000;

function statusOf({ name, state, error, tools }: McpServer): McpStatus {
  return { name, status: state, error, tools: tools.map(({ name, description }) => ({ name, description })) };
}

export function createMcp({ ports }: { ports: WindowPorts }): Mcp {
  const changed = new Emitter();
  const known = new Map<string, { basis: string; server: McpServer }>();
  const stopping = new Set<Promise<void>>();

  function retire(name: string, server: McpServer): void {
    known.delete(name);
    server.state = "disabled";
    const stopped = server.stop().finally(() => stopping.delete(stopped));
    stopping.add(stopped);
  }

  /** Brings the servers in line with the setting and the workspace. */
  function servers(): McpServer[] {
    const entries = mcpServersSetting(ports.settings);
    const place = { folder: ports.workspace.folders()[0], trusted: ports.workspace.trusted() };
    const basisOf = (name: string): string => JSON.stringify([entries[name], place]);
    for (const [name, { basis, server }] of known) if (basis !== basisOf(name)) retire(name, server);
    return Object.entries(entries).map(([name, entry]) => {
      const kept = known.get(name);
      if (kept) return kept.server;
      let told: string | undefined;
      const onChange = (): void => {
        if (server.error && server.error !== told)
          ports.notify("warning", `The MCP server ${name} failed. ${server.error}`);
        told = server.error ?? told;
        changed.fire();
      };
      const server = new McpServer(name, () => configOf(name, entry, { ...place, env: ports.env }), onChange);
      if (isDisabled(entry)) server.state = "disabled";
      known.set(name, { basis: basisOf(name), server });
      return server;
    });
  }

  function named(name: string): McpServer {
    const server = servers().find((candidate) => candidate.name === name);
    if (server) return server;
    throw new OutriggerError("not-found", `There is no MCP server "${name}" in outrigger.mcpServers.`);
  }

  async function prepare(server: McpServer): Promise<void> {
    const age = Date.now() - server.startedAt;
    if (server.state === "failed" && server.tools.length === 0 && age > RETRY_AFTER_MS) void server.start();
    else if (server.state === "idle" || (server.state === "starting" && age < START_WAIT_MS)) {
      const patience = AbortSignal.timeout(START_WAIT_MS - (server.state === "idle" ? 0 : age));
      await server.start(patience);
    }
  }

  const subscription = ports.settings.onDidChange(() => {
    try {
      if (known.size > 0) servers();
    } catch {
      // The next turn reports a wrong setting.
    }
    changed.fire();
  });

  return {
    async tools() {
      const all = servers();
      await Promise.all(all.map(prepare));
      return all.flatMap((server) => server.tools);
    },
    list: () => servers().map(statusOf),
    log: (name) => named(name).log,
    async restart(name) {
      const server = named(name);
      if (server.state === "disabled")
        throw new OutriggerError("disabled", `"${name}" is disabled in outrigger.mcpServers.`);
      await server.stop();
      await server.start();
      return statusOf(server);
    },
    onDidChange: changed.event,
    doctor: () =>
      Promise.all(
        servers()
          .filter(({ state }) => state !== "disabled")
          .map(async (server) => {
            await server.start();
            const { name, error, tools } = server;
            return { check: `mcp: ${name}`, ok: !error, detail: error ?? `Running, with ${tools.length} tools.` };
          }),
      ),
    async dispose() {
      subscription.dispose();
      for (const [name, { server }] of known) retire(name, server);
      await Promise.all(stopping);
    },
  };
}
