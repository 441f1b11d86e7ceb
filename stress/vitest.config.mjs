import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

const tests = readdirSync("test", { recursive: true }).flatMap((name) =>
  name.endsWith(".test.ts") ? `test/${name}` : [],
);
const generatesInput = (path) => readFileSync(path, "utf8").includes("fc.assert(");

export default defineConfig({
  test: {
    root: ".",
    include: tests.filter((path) => generatesInput(path) || path.startsWith("test/limits/")),
    setupFiles: ["stress/more-runs.ts"],
    execArgv: ["--max-old-space-size=1024"],
    testTimeout: 300_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 20_000, interval: 20 } },
  },
});
