import type { Models } from "../../models/models.ts";
import { providersSetting } from "../../models/providers.ts";
import type { WindowPorts } from "../../protocol/ports.ts";
import { Ripgrep } from "../../tools/files/ripgrep.ts";
import { userAccess } from "../../tools/gate.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { InstallPort, PluginSupervisor } from "../contract.ts";
import type { ModelRegistry, PluginEnvironment } from "./environment.ts";
import { Supervisor } from "./supervisor.ts";

export interface PluginNeeds extends Pick<PluginEnvironment, "chats" | "sandbox" | "permitFor" | "processes"> {
  ports: WindowPorts;
  workspace: Workspace;
  models: Models;
}

export function createSupervisor(
  { ports, workspace, models, chats, sandbox, permitFor, processes }: PluginNeeds,
  installPort: InstallPort,
): PluginSupervisor {
  const { distDir, storageDir, env, settings } = ports;
  const changeProvider: ModelRegistry["changeProvider"] = async (id, change) => {
    const known = (await models.providers()).find((provider) => provider.id === id);
    const entry = providersSetting(settings)[id] ?? { api: known?.api ?? "openai-compatible", baseUrl: known?.baseUrl };
    const given = Object.entries(change).filter(([, value]) => value !== undefined);
    await models.saveProvider(id, { ...entry, ...Object.fromEntries(given) });
  };
  return new Supervisor({
    ...{ distDir, storageDir, env, settings, installPort, chats, sandbox, permitFor, processes },
    boundary: () => workspace.boundary(),
    models: { ...models, changeProvider },
    access: () => userAccess(settings, workspace),
    confirm: (asker, request) => ports.confirm(asker, request),
    notify: (level, message) => ports.notify(level, message),
    listFiles: (cwd, signal, onFile) => new Ripgrep(distDir).listFiles({ cwd, signal }, onFile),
  });
}
