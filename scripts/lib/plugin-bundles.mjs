import { join } from "node:path";

/** The esbuild options of what runs inside a plugin's sandbox. */
export function pluginBundles(node, dist) {
  return [{ ...node, entryPoints: ["src/plugin-runtime/main.ts"], outfile: join(dist, "plugin-runtime", "main.js") }];
}
