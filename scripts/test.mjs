// Sets up, packages the extension and runs the tests. Arguments go to vitest: `npm test -- --project unit gate`.
import "./install.mjs";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { root, runNode } from "./lib/run.mjs";

const REPORT = join(root, ".scratch", "tests.json");
const MAX_RERUN_FILES = 2;

function passes(args) {
  rmSync(REPORT, { force: true });
  const reporters = ["--reporter=default", "--reporter=json", `--outputFile.json=${REPORT}`];
  const command = ["node_modules/vitest/vitest.mjs", "run", ...reporters, ...args];
  return spawnSync(process.execPath, command, { cwd: root, stdio: "inherit" }).status === 0;
}

/** A real editor in a browser can lose a key or the focus. Its tests share a window, so the whole file runs again. */
function passesAgain() {
  const files = existsSync(REPORT) ? JSON.parse(readFileSync(REPORT, "utf8")).testResults : [];
  const failed = files.filter(({ status }) => status === "failed").map(({ name }) => relative(root, name));
  const onlyEditor = failed.every((name) => name.startsWith("test/editor/"));
  if (failed.length === 0 || failed.length > MAX_RERUN_FILES || !onlyEditor) return false;
  if (!passes(failed)) return false;
  console.warn(`UNSTEADY: failed once, then passed: ${failed.join(", ")}`);
  return true;
}

runNode("scripts/package.mjs", [], { stdio: ["ignore", "ignore", "inherit"] });
process.exitCode = passes(process.argv.slice(2)) || passesAgain() ? 0 : 1;
