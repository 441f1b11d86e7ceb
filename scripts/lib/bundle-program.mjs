import { basename, join } from "node:path";
import { build } from "esbuild";
import { root } from "./run.mjs";

async function bundle(entry, extension, options) {
  const outfile = join(root, ".scratch", `${basename(entry, ".ts")}${extension}`);
  const common = { absWorkingDir: root, bundle: true, platform: "node", logLevel: "warning" };
  await build({ ...common, entryPoints: [entry], outfile, ...options });
  return outfile;
}

/** Makes a TypeScript file of the project runnable by Node, and returns the path to run. */
export const bundleProgram = (entry) => bundle(entry, ".mjs", { format: "esm", packages: "external" });

/** The same for an extension host, which requires it. */
export const bundleForEditor = (entry) => bundle(entry, ".cjs", { format: "cjs", external: ["vscode"] });
