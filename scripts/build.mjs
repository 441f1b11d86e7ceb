// Bundles the extension into dist/, with the native binaries of this platform.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { copyNativeBinaries } from "./lib/native.mjs";
import { writeNotices } from "./lib/notices.mjs";
import { root } from "./lib/run.mjs";
import { webviewBundle } from "./lib/webview-bundle.mjs";

const dist = join(root, "dist");
const common = { absWorkingDir: root, bundle: true, minify: true, metafile: true, logLevel: "warning" };
const node = { ...common, platform: "node", target: "node20", mainFields: ["module", "main"] };

// Bundled CommonJS libraries call `require`, and the editor hands out its API through it.
const requireInModules = 'import{createRequire as __r}from"node:module";const require=__r(import.meta.url);';
const vscodeByRequire = {
  name: "vscode-by-require",
  setup(builder) {
    builder.onResolve({ filter: /^vscode$/ }, ({ path, namespace }) =>
      namespace === "api" ? { path, external: true } : { path, namespace: "api" },
    );
    builder.onLoad({ filter: /./, namespace: "api" }, () => ({ contents: 'module.exports = require("vscode")' }));
  },
};
// Libraries import all of zod, whose 50 translations are half of it and are never chosen.
const zodInEnglish = {
  name: "zod-in-english",
  setup(builder) {
    builder.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
  },
};
const featuresOnFirstUse = {
  name: "features-on-first-use",
  setup(builder) {
    builder.onResolve({ filter: /editor\/start\.ts$/ }, () => ({ path: "./features/start.mjs", external: true }));
  },
};

const bundles = [
  { ...node, entryPoints: ["src/extension.ts"], outdir: dist, external: ["vscode"], plugins: [featuresOnFirstUse] },
  // Split, so that a library behind `import()` is neither read nor parsed until it is needed.
  {
    ...node,
    entryPoints: ["src/editor/start.ts"],
    outdir: join(dist, "features"),
    format: "esm",
    splitting: true,
    outExtension: { ".js": ".mjs" },
    banner: { js: requireInModules },
    external: ["bufferutil", "utf-8-validate"],
    plugins: [vscodeByRequire, zodInEnglish],
  },
  {
    ...node,
    entryPoints: ["src/terminal-host/main.ts"],
    outfile: join(dist, "terminal-host.js"),
    external: ["@lydell/node-pty"],
  },
  { ...node, entryPoints: ["src/workspace/checkpoints/worker.ts"], outfile: join(dist, "checkpoints.js") },
  // The compiler is apart, since most starts of a plugin do without it.
  {
    ...node,
    entryPoints: ["src/plugins/runtime/main.ts", "src/plugins/runtime/compile.ts"],
    outdir: join(dist, "plugin-runtime"),
  },
  { ...common, ...webviewBundle, outdir: join(dist, "webview") },
];

rmSync(dist, { recursive: true, force: true });
const results = await Promise.all(bundles.map((options) => build(options)));
await copyNativeBinaries(dist, `${process.platform}-${process.arch}`);
writeNotices(
  join(dist, "THIRD-PARTY-NOTICES.txt"),
  results.flatMap(({ metafile }) => Object.keys(metafile.inputs)),
);
