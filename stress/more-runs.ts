// Loaded before each test file by `limits.stress.ts`: every property gets another seed and ten times its runs.
import { vi } from "vitest";

vi.mock("fast-check", async (original) => {
  const { default: fc } = await original<any>();
  const assert = (property, options: any = {}) =>
    fc.assert(property, { ...options, seed: Number(process.env.SEED ?? 2), numRuns: (options.numRuns ?? 100) * 10 });
  return { default: { ...fc, assert } };
});
