import { homedir } from "node:os";
import { join } from "node:path";
import { abortable, lazy } from "../base/async.ts";
import { messageOf } from "../base/errors.ts";
import { createBridge } from "../bridge/bridge.ts";
import { Chats } from "../chat/chats.ts";
import { CurrentChat } from "../chat/current-chat.ts";
import type { AgentEnvironment } from "../chat/environment.ts";
import { SideChats } from "../chat/side/side-chats.ts";
import { backgroundTaskTools } from "../chat/task-tools.ts";
import { ChatStore } from "../chat-log/store.ts";
import { createModels } from "../models/models.ts";
import { allKeyVariables } from "../models/providers.ts";
import { createPlugins } from "../plugins/plugins.ts";
import type { Check } from "../protocol/doctor.ts";
import { probeSandbox } from "../sandbox/probe.ts";
import { createClis } from "../terminals/clis.ts";
import { createTerminals } from "../terminals/terminals.ts";
import { createFiles } from "../tools/files/files.ts";
import { createGate, userAccess } from "../tools/gate.ts";
import { toolGatherer } from "../tools/gather.ts";
import { createMcp } from "../tools/mcp/servers.ts";
import { planningTools } from "../tools/planning.ts";
import { trackBoundary } from "../workspace/workspace.ts";
import type { App } from "./app.ts";
import type { Core, Part } from "./core.ts";
import type { Ports } from "./ports.ts";

/** Wires the parts together. It starts no process and reads no file. */
export function createApp(ports: Ports): App {
  const environment: AgentEnvironment = {
    settings: ports.settings,
    boundary: trackBoundary(ports),
    trusted: () => ports.workspace.trusted(),
    resolveModel: (id) => models.resolve(id),
    hooks: { fire: (name, event, signal) => plugins.hooks.fire(name, event, signal) },
    instructions: (cwd) => files.instructions(cwd),
    tools: toolGatherer(() => Object.values(parts), ports),
    describeRunning: async (id) =>
      [await terminals.describeRunning(id), chats.tasks.describe(id)].filter(Boolean).join("\n"),
  };
  const store = new ChatStore(join(ports.storageDir, "chats"));
  const chats = new Chats(environment, store, () => ports.workspace.folders()[0] ?? ports.env.HOME ?? homedir());
  const core: Core = {
    ports,
    chats,
    boundary: environment.boundary,
    sandbox: lazy(async () => {
      const status = await probeSandbox(ports.env, ports.workspace.folders());
      const meanwhile = "Until then each command asks first, and a plugin runs only if you trust it.";
      if (status.kind === "none") ports.notify("warning", `There is no sandbox: ${status.problem} ${meanwhile}`);
      return status;
    }),
    permitFor: (asker) =>
      createGate(environment, {
        access: () => userAccess(environment),
        ask: async (request, signal) => ((await abortable(ports.confirm(asker, request), signal)) ? "allow" : "deny"),
      }),
  };

  const models = createModels(core);
  const files = createFiles(core);
  const terminals = createTerminals({ ...core, keyVariables: () => allKeyVariables(ports.settings) });
  const clis = createClis(core, terminals.processes);
  const plugins = createPlugins(core, { terminals, models });
  const mcp = createMcp(core);
  const agentTools = [...planningTools, ...backgroundTaskTools(chats.tasks, (id) => chats.require(id))];
  // The order of the tools: ours first, so that a plugin or server that comes or goes changes only the end.
  const parts: Record<string, Part> = {
    model: models,
    files,
    terminals,
    CLIs: clis,
    agent: { tools: () => agentTools },
    plugins,
    mcp,
  };

  const sideChats = new SideChats(chats, new ChatStore(join(ports.storageDir, "side-chats")));
  const bridge = createBridge({ ports, chats, sideChats });
  const currentChat = new CurrentChat(chats);
  return {
    ...core,
    chats,
    sideChats,
    bridge,
    currentChat,
    current: () => currentChat.peek(),
    onDidChangeCurrent: currentChat.onDidChange,
    models,
    files,
    terminals,
    clis,
    plugins,
    mcp,
    doctor: async () => (await Promise.all(Object.entries(parts).map(([name, part]) => examine(name, part)))).flat(),
    async dispose() {
      terminals.windowCloses();
      await bridge.dispose();
      await chats.dispose();
      await Promise.allSettled([plugins, mcp].map(async (part) => part.dispose?.()));
      await Promise.allSettled([terminals, files, models].map(async (part) => part.dispose?.()));
    },
  };
}

async function examine(name: string, part: Part): Promise<Check[]> {
  try {
    return (await part.doctor?.()) ?? [];
  } catch (error) {
    return [{ check: name, ok: false, detail: messageOf(error) }];
  }
}
