import { basename, join } from "node:path";
import { build } from "esbuild";
import { root } from "./run.mjs";

/** Makes a TypeScript file of the project runnable by Node, and returns the path to run. */
export async function bundleProgram(entry) {
  const outfile = join(root, ".scratch", `${basename(entry, ".ts")}.mjs`);
  await build({
    absWorkingDir: root,
    entryPoints: [entry],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
    logLevel: "warning",
  });
  return outfile;
}
