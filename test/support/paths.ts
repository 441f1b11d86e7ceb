import { fileURLToPath } from "node:url";

/** Benchmarks are bundled before they run, so they name the checkout themselves. */
export const root = process.env.OUTRIGGER_ROOT ?? fileURLToPath(new URL("../..", import.meta.url));
