// Writes outrigger.vsix for this platform, or with `--all` one VSIX per platform.
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ensureDependencies } from "./lib/dependencies.mjs";
import { copyNativeBinaries } from "./lib/native.mjs";
import { root, runNode } from "./lib/run.mjs";

ensureDependencies();
runNode("scripts/build.mjs");
const { createVSIX, listFiles, PackageManager } = await import("@vscode/vsce");
const { checkVsix, TARGETS } = await import("./lib/check-vsix.mjs");

const merge = (a, b) =>
  Array.isArray(a)
    ? [...a, ...b]
    : a && typeof a === "object"
      ? Object.fromEntries(
          [...new Set([...Object.keys(a), ...Object.keys(b)])].map((k) => [
            k,
            k in a && k in b ? merge(a[k], b[k]) : (a[k] ?? b[k]),
          ]),
        )
      : b;

async function pack(target, packagePath) {
  // A copy, so that dist/ keeps this platform's binaries.
  const stage = mkdtempSync(join(tmpdir(), "outrigger-package-"));
  try {
    for (const file of [".vscodeignore", ...(await listFiles({ cwd: root, packageManager: PackageManager.None }))]) {
      cpSync(join(root, file), join(stage, file));
    }
    const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    if (existsSync(join(root, "manifest")))
      for (const name of readdirSync(join(root, "manifest")))
        manifest.contributes = merge(
          manifest.contributes,
          JSON.parse(readFileSync(join(root, "manifest", name), "utf8")),
        );
    writeFileSync(join(stage, "package.json"), JSON.stringify(manifest));
    await copyNativeBinaries(join(stage, "dist"), target);
    const options = { dependencies: false, allowMissingRepository: true, rewriteRelativeLinks: false };
    await createVSIX({ ...options, cwd: stage, target, packagePath });
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
  checkVsix(packagePath, target);
}

if (process.argv.includes("--all")) {
  for (const target of TARGETS) await pack(target, join(root, `outrigger-${target}.vsix`));
} else {
  await pack(`${process.platform}-${process.arch}`, join(root, "outrigger.vsix"));
}
