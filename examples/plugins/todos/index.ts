import type { PluginDefinition } from "outrigger";
import { findTodos, formatTodos } from "./scan.ts";

export function setup(): PluginDefinition {
  return {
    id: "todos",
    name: "TODOs",
    version: "1.0.0",
    status: "ok",
    description: "Lists the TODO and FIXME comments of the workspace.",
    init(api) {
      api.registerCommand({
        name: "list",
        aliases: ["ls"],
        summary: "List TODO Comments",
        usage: "list [folder or file]",
        async run({ argv, output }) {
          const scan = await findTodos(api.workspaceFs, argv[0]);
          if (!scan) {
            output.error(`There is no ${argv[0]} in the workspace.`);
            return 1;
          }
          output.print(formatTodos(scan));
          return 0;
        },
      });

      api.registerAgentTool({
        name: "list_todos",
        introduction: {
          content: "Lists the TODO, FIXME, HACK and XXX comments in the workspace, each with its file and line.",
          params: { path: { description: "A folder or file, relative to the workspace", optional: true } },
        },
        async call({ path }) {
          const scan = await findTodos(api.workspaceFs, path ? String(path) : undefined);
          if (!scan) return { success: false, data: { error: `There is no ${path} in the workspace.` } };
          return { success: true, data: scan, content: formatTodos(scan) };
        },
      });
    },
  };
}
