import { messageOf } from "../../../base/errors.ts";
import { inMiB, PLUGIN_LIMITS } from "../../protocol/limits.ts";
import type { ResultOf } from "../../protocol/methods.ts";
import type { Handlers, PluginHost } from "./host.ts";

type Change = ResultOf<"plugins.remove">;

const failed = (id: string, error: unknown): Change => ({
  ok: false,
  id,
  restartRequired: false,
  error: messageOf(error),
});
const outcome = (id: string, change: Promise<Change>): Promise<Change> => change.catch((error) => failed(id, error));

export function pluginsApi({ plugin, environment: { installPort } }: PluginHost): Handlers<"plugins"> {
  return {
    "plugins.list": async () => ({ plugins: await installPort.list() }),
    "plugins.install": ({ input: { filename, force = false }, zip }) =>
      zip.length > PLUGIN_LIMITS.uploadBytes
        ? failed("", `A plugin can install a zip of ${inMiB(PLUGIN_LIMITS.uploadBytes)} at most.`)
        : outcome("", installPort.install(plugin.id, { filename, zip, force })),
    "plugins.enable": ({ id }) => outcome(id, installPort.enable(plugin.id, id)),
    "plugins.disable": ({ id }) => outcome(id, installPort.disable(plugin.id, id)),
    "plugins.remove": ({ id }) => outcome(id, installPort.remove(plugin.id, id)),
  };
}
