// The tests of parsers and limits, with more generated input and under a cap on memory and time.
import { runNode } from "../scripts/lib/run.mjs";

runNode("node_modules/vitest/vitest.mjs", ["run", "--config", "stress/vitest.config.mjs", "--reporter", "dot"]);
