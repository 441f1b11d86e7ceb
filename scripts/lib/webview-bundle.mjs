// Code splitting would add a shared chunk, and with it a round trip before the view can start.
const grammarsOnFirstUse = {
  name: "grammars-on-first-use",
  setup(builder) {
    builder.onResolve({ filter: /^\.\/highlight\.ts$/ }, () => ({ path: "./highlight.js", external: true }));
  },
};

/** How the chat view is bundled, for the package and for its tests. */
export const webviewBundle = {
  entryPoints: {
    boot: "src/webview/boot.ts",
    view: "src/webview/main.tsx",
    highlight: "src/webview/markdown/highlight.ts",
  },
  target: "chrome130",
  format: "esm",
  loader: { ".ttf": "file" },
  assetNames: "[name]",
  plugins: [grammarsOnFirstUse],
};
