/** How the chat view is bundled, for the package and for its tests. Split, so that grammars load on first use. */
export const webviewBundle = {
  entryPoints: { view: "src/webview/main.tsx" },
  target: "chrome130",
  format: "esm",
  splitting: true,
  loader: { ".ttf": "file" },
  assetNames: "[name]",
};
