// Sets up, packages the extension and runs the tests. Arguments go to vitest: `npm test -- --project unit gate`.
import "./install.mjs";
import { runNode } from "./lib/run.mjs";

runNode("scripts/package.mjs", [], { stdio: ["ignore", "ignore", "inherit"] });
runNode("node_modules/vitest/vitest.mjs", ["run", ...process.argv.slice(2)]);
