// Installs the locked packages and the programs that the tests run.
import { ensureDependencies } from "./lib/dependencies.mjs";
import { ensureTestPrograms } from "./lib/programs.mjs";

ensureDependencies();
ensureTestPrograms();
