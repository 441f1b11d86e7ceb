// The `api` that a plugin's `init` gets.
import { dirname } from "node:path";
import type { PluginLaunch } from "../protocol/calls.ts";
import { HOST_CONSTANTS } from "../protocol/limits.ts";
import type { MethodName } from "../protocol/methods.ts";
import { fileApi } from "./files.ts";
import { call, scope } from "./host-link.ts";
import { createServer } from "./http.ts";
import { createLogger, guarded, output } from "./log.ts";

/** Plugins work out their own folder as `<dataDir>/plugin-data/<id>`. The other roots stand for that folder. */
export function pathsOf({ dataDir }: PluginLaunch) {
  return { configDir: dataDir, dataDir: dirname(dirname(dataDir)), cacheDir: dataDir, logDir: dataDir, sources: {} };
}

const streams = new Map<number, (event: object) => unknown>();
let lastStreamId = 0;

export function deliverAgentEvent(streamId: number, event: object): void {
  void guarded("A listener of agent.stream failed", () => streams.get(streamId)?.(event));
}

async function stream(input: unknown, onEvent: (event: object) => unknown) {
  const streamId = ++lastStreamId;
  const caller = scope.getStore();
  streams.set(streamId, (event) => scope.run(caller, onEvent, event));
  try {
    return await call("agent.stream", input, streamId);
  } finally {
    streams.delete(streamId);
  }
}

/** What `api` and a command's context have in common. */
export function sharedValues(launch: PluginLaunch) {
  return {
    paths: pathsOf(launch),
    // Wellspring's sections, without the user's settings in them.
    config: { version: 1, logger: { level: "info" }, openai: {}, network: {}, sandbox: {}, models: {} },
    pluginConfig: launch.pluginConfig,
    pluginDataDir: launch.dataDir,
    logger: createLogger(),
    output,
    fs: fileApi("fs", "", () => launch.dataDir),
    workspaceFs: fileApi("workspaceFs", "", () => scope.getStore()?.workspace ?? launch.workspace),
  };
}

export function createApi(launch: PluginLaunch): object {
  const namespaces: Record<string, Record<string, unknown>> = {};
  for (const method of launch.methods) {
    const [namespace = "", name = ""] = method.split(".");
    namespaces[namespace] ??= {};
    namespaces[namespace][name] = (...args: unknown[]) => call(method as MethodName, ...args);
  }
  return {
    apiVersion: HOST_CONSTANTS.HOST_API_VERSION,
    ...sharedValues(launch),
    ...namespaces,
    agent: { ...namespaces.agent, stream },
    http: { createServer },
    plugins: {
      ...namespaces.plugins,
      install: async ({ dataBase64, ...input }: { dataBase64: string }) =>
        call("plugins.install", input, Buffer.from(dataBase64, "base64")),
    },
    fileRoots: {
      async open(folder: string) {
        const root = await call("fileRoots.open", folder);
        return fileApi("fileRoots", root, () => root);
      },
    },
    async pluginData(id: string) {
      const root = await call("pluginData.open", id);
      return root === null ? null : fileApi("pluginData", id, () => root);
    },
  };
}
