// Records what this checkout offers and stores, for the tests in test/released. Run it only when releasing.
import "./install.mjs";
import { bundleProgram } from "./lib/bundle-program.mjs";
import { root, runNode } from "./lib/run.mjs";

runNode("scripts/package.mjs");
const env = { ...process.env, OUTRIGGER_ROOT: root };
for (const name of ["offer", "store"]) runNode(await bundleProgram(`test/released/record-${name}.ts`), [], { env });
runNode("node_modules/@biomejs/biome/bin/biome", ["format", "--write", "test/released"]);
