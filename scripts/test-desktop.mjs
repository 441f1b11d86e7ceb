// Runs test/extension/suite.ts in a downloaded desktop VS Code, on the unpacked VSIX.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { root, runNode } from "./lib/run.mjs";

runNode("scripts/package.mjs");
const { runTests } = await import("@vscode/test-electron");
const { bundleForEditor } = await import("./lib/bundle-program.mjs");
const { readVsix } = await import("./lib/check-vsix.mjs");

const base = realpathSync(mkdtempSync(join(tmpdir(), "outrigger-")));
try {
  for (const [name, { bytes, mode }] of readVsix(join(root, "outrigger.vsix"))) {
    mkdirSync(dirname(join(base, name)), { recursive: true });
    writeFileSync(join(base, name), bytes, { mode: mode || undefined });
  }
  mkdirSync(join(base, "workspace"));
  await runTests({
    version: process.env.VSCODE_VERSION,
    cachePath: join(root, ".scratch", "vscode"),
    extensionDevelopmentPath: join(base, "extension"),
    extensionTestsPath: await bundleForEditor("test/extension/suite.ts"),
    launchArgs: [
      join(base, "workspace"),
      `--user-data-dir=${join(base, "data")}`,
      `--extensions-dir=${join(base, "other")}`,
    ],
  });
} finally {
  rmSync(base, { recursive: true, force: true, maxRetries: 5 });
}
