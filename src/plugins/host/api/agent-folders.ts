// The helpers with which a plugin picks a folder and files for a chat.
import { basename, join, posix } from "node:path";
import { codeOf, messageOf } from "../../../base/errors.ts";
import { isHidden } from "../../../policy/paths.ts";
import type { ResultOf } from "../../protocol/methods.ts";
import type { Call, Handlers, PluginHost } from "./host.ts";
import { workspaceFolder } from "./places.ts";

const MAX_MATCHES = 50;

type Helpers = Pick<Handlers<"agent">, `agent.${"validateWorkspace" | "pickDirectory" | "searchWorkspaceFiles"}`>;

export function folderHelpers(host: PluginHost): Helpers {
  const { environment } = host;

  async function check(path: string, call: Call): Promise<ResultOf<"agent.validateWorkspace">> {
    try {
      const root = await workspaceFolder(host, call, path);
      return { ok: true, root, name: basename(root) };
    } catch (error) {
      return { ok: false, root: path, name: basename(path), error: messageOf(error) };
    }
  }

  return {
    "agent.validateWorkspace": ({ path }, call) => check(path, call),

    async "agent.pickDirectory"(_params, call) {
      const { roots } = await environment.boundary();
      if (roots.length <= 1) return check(".", call);
      for (const subject of roots) {
        try {
          const reasons = ["The plugin asks you to choose a folder of the workspace."];
          await host.confirm({ title: "Choose this folder?", subject, reasons }, call.signal);
          return await check(subject, call);
        } catch (error) {
          if (codeOf(error) !== "refused") throw error;
        }
      }
      return { ok: false, root: "", name: "", error: "The user chose no folder." };
    },

    async "agent.searchWorkspaceFiles"({ root: given, query }, call) {
      const { ok, root, error } = await check(given, call);
      if (!ok) return { ok, root, entries: [], truncated: false, error };
      const boundary = await environment.boundary();
      const wanted = query.trim().toLowerCase();
      const found = new Map<string, "file" | "directory">();
      await environment.listFiles(root, call.signal, (file) => {
        if (!file.toLowerCase().includes(wanted) || isHidden(boundary, join(root, file))) return true;
        found.set(file, "file");
        for (let path = posix.dirname(file); path !== "."; path = posix.dirname(path)) {
          if (path.toLowerCase().includes(wanted)) found.set(path, "directory");
        }
        return found.size <= MAX_MATCHES;
      });
      const entries = [...found]
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([path, type]) => ({ path, name: posix.basename(path), type }));
      return { ok, root, entries: entries.slice(0, MAX_MATCHES), truncated: entries.length > MAX_MATCHES };
    },
  };
}
