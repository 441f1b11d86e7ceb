import { runSuite } from "./lib/suite.mjs";

await runSuite("stress");
