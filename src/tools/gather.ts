import type { Part } from "../app/core.ts";
import type { Ports } from "../app/ports.ts";
import { onceEach } from "../base/async.ts";
import { messageOf } from "../base/errors.ts";
import type { Tool } from "./tool.ts";

/** The tools of all parts, in their order. A part that fails costs only its own, and the first tool of a name wins. */
export function toolGatherer(parts: () => readonly Part[], ports: Ports): () => Promise<Tool[]> {
  const warnOnce = onceEach((message) => ports.notify("warning", message));
  return async () => {
    const results = await Promise.allSettled(parts().map(async (part) => (await part.tools?.()) ?? []));
    const tools = new Map<string, Tool>();
    for (const result of results) {
      if (result.status === "rejected") warnOnce(`Some tools are missing. ${messageOf(result.reason)}`);
      for (const tool of result.status === "fulfilled" ? result.value : []) {
        if (!tools.has(tool.name)) tools.set(tool.name, tool);
        else warnOnce(`The agent already has a tool named ${tool.name}, so a plugin's tool of that name is left out.`);
      }
    }
    return [...tools.values()];
  };
}
