import type { Core } from "../../app/core.ts";
import type { Models } from "../../models/models.ts";
import { providersSetting } from "../../models/providers.ts";
import type { Terminals } from "../../terminals/terminals.ts";
import { Ripgrep } from "../../tools/files/ripgrep.ts";
import { userAccess } from "../../tools/gate.ts";
import type { InstallPort, PluginSupervisor } from "../contract.ts";
import type { ModelRegistry } from "./environment.ts";
import { Supervisor } from "./supervisor.ts";

export function createSupervisor(
  core: Core,
  { terminals, models }: { terminals: Terminals; models: Models },
  installPort: InstallPort,
): PluginSupervisor {
  const { ports, chats, boundary, sandbox, permitFor } = core;
  const { distDir, storageDir, env, settings } = ports;
  const changeProvider: ModelRegistry["changeProvider"] = async (id, change) => {
    const known = (await models.providers()).find((provider) => provider.id === id);
    const entry = providersSetting(settings)[id] ?? { api: known?.api ?? "openai-compatible", baseUrl: known?.baseUrl };
    const given = Object.entries(change).filter(([, value]) => value !== undefined);
    await models.saveProvider(id, { ...entry, ...Object.fromEntries(given) });
  };
  return new Supervisor({
    ...{ distDir, storageDir, env, settings, installPort, chats, boundary, sandbox, permitFor },
    processes: terminals.processes,
    models: { ...models, changeProvider },
    access: () => userAccess({ settings, boundary, trusted: () => ports.workspace.trusted() }),
    confirm: (asker, request) => ports.confirm(asker, request),
    notify: (level, message) => ports.notify(level, message),
    listFiles: (cwd, signal, onFile) => new Ripgrep(distDir).listFiles({ cwd, signal }, onFile),
  });
}
