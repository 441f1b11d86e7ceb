// How a renamed plugin gets the data that it had under its old id.
import { cp, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, refuse } from "../../../base/errors.ts";
import { unlessMissing } from "../../../disk/files.ts";
import { HOST_CONSTANTS } from "../../protocol/limits.ts";
import type { Handlers, PluginHost } from "./host.ts";

const namesIn = async (folder: string): Promise<string[]> => ((await unlessMissing(readdir(folder))) ?? []).sort();

export function migrateApi(host: PluginHost): Handlers<"migrate"> {
  const { plugin, environment, others } = host;
  const { installPort } = environment;
  return {
    async "migrate.movePluginData"({ input: { from, to, removeOld, force } }, call) {
      const report = { from, to, steps: [] as string[], skipped: [] as string[] };
      try {
        if (to !== plugin.id && others.connected(plugin.id, to) !== plugin.id) {
          refuse("a plugin can move data only to itself.");
        }
        if (!HOST_CONSTANTS.PLUGIN_ID.test(from)) refuse(`${from} is not a plugin's id.`);
        // Many disks ignore case.
        const installed = (await installPort.list()).some(({ id }) => id.toLowerCase() === from.toLowerCase());
        if (installed) refuse(`${from} is still installed.`);
        const old = installPort.dataDirOf(from);
        const [names, present] = await Promise.all([namesIn(old), namesIn(plugin.dataDir)]);
        report.skipped = force ? [] : names.filter((name) => present.includes(name));
        const wanted = names.filter((name) => !report.skipped.includes(name));
        if (wanted.length === 0) return { ok: true, ...report };
        const reasons = ["The data may hold passwords or keys of that plugin."];
        await host.confirm({ title: "Take over a removed plugin's data?", subject: from, reasons }, call.signal);
        for (const name of wanted) {
          await cp(join(old, name), join(plugin.dataDir, name), { recursive: true });
          report.steps.push(name);
        }
        if (removeOld && report.skipped.length === 0) await rm(old, { recursive: true });
        return { ok: true, ...report };
      } catch (error) {
        return { ok: false, ...report, error: messageOf(error) };
      }
    },
  };
}
