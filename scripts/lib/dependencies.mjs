import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./run.mjs";

/** Installs the locked packages unless they are already there. */
export function ensureDependencies() {
  const stamp = join(root, "node_modules", ".outrigger-lock");
  const wanted = createHash("sha256")
    .update(readFileSync(join(root, "package-lock.json")))
    .digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
  // No package needs its install script: every binary comes in a per-platform package.
  run("npm", ["ci", "--include=dev", "--ignore-scripts"]);
  writeFileSync(stamp, wanted);
}
