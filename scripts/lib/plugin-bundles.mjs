import { join } from "node:path";

/** The esbuild options of what runs inside a plugin's sandbox. The compiler is apart, since most starts do without it. */
export function pluginBundles(node, dist) {
  const entryPoints = ["src/plugin-runtime/main.ts", "src/plugin-runtime/compile.ts"];
  return [{ ...node, entryPoints, outdir: join(dist, "plugin-runtime") }];
}
