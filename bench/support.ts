import { existsSync } from "node:fs";
import { join } from "node:path";
import { cache } from "../scripts/lib/programs.mjs";
import { run } from "../scripts/lib/run.mjs";

/** The folder of another product's package to compare with. It is installed in the cache, outside the project. */
export function installPeer(name: string, version: string): string {
  const prefix = join(cache, "peers", `${name}@${version}`);
  const folder = join(prefix, "node_modules", name);
  const flags = ["--prefix", prefix, "--silent", "--no-audit", "--no-fund", "--ignore-scripts"];
  if (!existsSync(join(folder, "package.json"))) run("npm", ["install", ...flags, `${name}@${version}`]);
  return folder;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Samples each side in turn, so that a change in the machine's load falls on both. Returns the medians. */
export async function compare(runs: number, ours: () => Promise<number>, baseline: () => Promise<number>) {
  const samples = { ours: [] as number[], baseline: [] as number[] };
  for (let run = 0; run < runs; run++) {
    samples.baseline.push(await baseline());
    samples.ours.push(await ours());
  }
  return { ours: median(samples.ours), baseline: median(samples.baseline) };
}

interface Row {
  ours: number;
  baseline: number;
  /** What the baseline is. */
  against: string;
  unit?: string;
  /** The goal: at most this ratio, or at most this much above the baseline, or at least this ratio. */
  maxRatio?: number;
  maxExtra?: number;
  minRatio?: number;
}

const figure = (value: number): string => (value >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(3))));

/** Prints one figure beside its baseline, and whether it meets its goal. */
export function report(
  name: string,
  { ours, baseline, against, unit = "ms", maxRatio, maxExtra, minRatio }: Row,
): void {
  const ratio = ours / baseline;
  const goals = [
    maxRatio !== undefined && [`at most ${maxRatio}x`, ratio <= maxRatio],
    minRatio !== undefined && [`at least ${minRatio}x`, ratio >= minRatio],
    maxExtra !== undefined && [`at most +${maxExtra} ${unit}`, ours - baseline <= maxExtra],
  ].flatMap((goal) => (goal ? `; goal ${goal[0]}: ${goal[1] ? "met" : "MISSED"}` : []));
  console.log(
    `${name}: ${figure(ours)} ${unit}, ${against} ${figure(baseline)} ${unit} = ${figure(ratio)}x${goals.join("")}`,
  );
}
