import type { PluginDefinition } from "outrigger";
import { type Site, serveWorkspace } from "./site.ts";

export function setup(): PluginDefinition {
  return {
    id: "preview",
    name: "Preview",
    version: "1.0.0",
    status: "ok",
    description: "Serves the workspace's pages to your browser.",
    init(api) {
      // Started by a command and not here, so that the plugin stays idle until it is wanted.
      let site: Promise<Site> | undefined;

      api.registerCommand({
        name: "start",
        aliases: ["serve"],
        summary: "Serve the Workspace",
        usage: "start [page]",
        async run({ argv: [page = ""], output }) {
          // "Configure Plugin" can fix the port: {"port": 8080}.
          site ??= serveWorkspace(api, Number(api.pluginConfig.port ?? 0)).catch((error) => {
            site = undefined;
            throw error;
          });
          output.print((await site).addressOf(page));
        },
      });

      api.registerCommand({
        name: "stop",
        summary: "Stop Serving",
        async run({ output }) {
          const running = site;
          site = undefined;
          await (await running)?.close();
          output.print(running ? "Stopped." : "Nothing is being served.");
        },
      });
    },
  };
}
