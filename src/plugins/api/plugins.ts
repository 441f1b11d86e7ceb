import { messageOf } from "../../base/errors.ts";
import { inMiB, PLUGIN_LIMITS } from "../../protocol/plugin-limits.ts";
import type { ResultOf } from "../../protocol/plugin-methods.ts";
import type { Handlers, PluginHost } from "./host.ts";

type Change = ResultOf<"plugins.remove">;

const failed = (id: string, error: unknown): Change => ({
  ok: false,
  id,
  restartRequired: false,
  error: messageOf(error),
});
const outcome = (id: string, change: Promise<Change>): Promise<Change> => change.catch((error) => failed(id, error));

export function pluginsApi({ plugin, environment: { catalog } }: PluginHost): Handlers<"plugins"> {
  return {
    "plugins.list": async () => ({ plugins: await catalog.list() }),
    "plugins.install": ({ input: { filename, force = false }, zip }) =>
      zip.length > PLUGIN_LIMITS.uploadBytes
        ? failed("", `A plugin can install a zip of ${inMiB(PLUGIN_LIMITS.uploadBytes)} at most.`)
        : outcome("", catalog.install(plugin.id, { filename, zip, force })),
    "plugins.enable": ({ id }) => outcome(id, catalog.enable(plugin.id, id)),
    "plugins.disable": ({ id }) => outcome(id, catalog.disable(plugin.id, id)),
    "plugins.remove": ({ id }) => outcome(id, catalog.remove(plugin.id, id)),
  };
}
