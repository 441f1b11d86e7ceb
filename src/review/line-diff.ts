// Which lines differ between two contents, found without holding up the extension host.
import { type ArrayChange, diffArrays } from "diff";
import { type Content, linesOf, lineTotal, NEWLINE, RETURN } from "./content.ts";
import { pace } from "./pace.ts";

/** `removed` lines from line `from` of the old content give way to `added` lines from line `to` of the new. */
export interface Difference {
  from: number;
  removed: number;
  to: number;
  added: number;
}

/** Past this many in one comparison, neighbours are joined, which bounds a file's history. */
export const MAX_DIFFERENCES = 2_000;
/** The search between anchors is quadratic in the lines that differ. Past this many, the gap is one difference. */
const MAX_EDIT_LENGTH = 1_000;
/** A gap of up to this many lines is searched at once, and a longer one step by step. */
const QUICK_LINES = 200;
const LINES_A_STEP = 2_048;

/** The largest count up to `most` for which `same(done, count)` holds for every stretch before it. */
export function sharedLength(most: number, same: (done: number, count: number) => boolean): number {
  let done = 0;
  for (let step = 1 << 16; step >= 1; step >>= 2) while (done + step <= most && same(done, step)) done += step;
  return done;
}

/** Gives equal lines equal numbers. */
async function numberLines(content: Content, from: number, count: number, known: Map<string, number>, loose: boolean) {
  const { body, starts } = content;
  const numbers = new Int32Array(count);
  for (let index = 0; index < count; index++) {
    let end = starts[from + index + 1] as number;
    if (loose && body[end - 1] === NEWLINE) end -= body[end - 2] === RETURN ? 2 : 1;
    const line = body.toString("latin1", starts[from + index], end);
    const number = known.get(line) ?? known.size;
    if (number === known.size) known.set(line, number);
    numbers[index] = number;
    if (index % LINES_A_STEP === 0) await pace();
  }
  return numbers;
}

/** The longest ordered series of lines that each side has exactly once, as their places in `a` and in `b`. */
async function anchors(a: Int32Array, b: Int32Array, distinct: number): Promise<[number, number][]> {
  const [ABSENT, REPEATED] = [-1, -2];
  const placesIn = (lines: Int32Array): Int32Array => {
    const places = new Int32Array(distinct).fill(ABSENT);
    lines.forEach((line, index) => {
      places[line] = places[line] === ABSENT ? index : REPEATED;
    });
    return places;
  };
  const [inA, inB] = [placesIn(a), placesIn(b)];
  const partner = (index: number): number => inB[a[index] as number] as number;
  const tails: number[] = [];
  const previous = new Int32Array(a.length);
  for (let index = 0; index < a.length; index++) {
    if (index % LINES_A_STEP === 0) await pace();
    if (inA[a[index] as number] !== index || partner(index) < 0) continue;
    let [low, high] = [0, tails.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (partner(tails[middle] as number) < partner(index)) low = middle + 1;
      else high = middle;
    }
    previous[index] = tails[low - 1] ?? -1;
    tails[low] = index;
  }
  // Of anchors that follow one another only the ends matter.
  const series: [number, number][] = [];
  for (let index = tails.at(-1) ?? -1; index >= 0; index = previous[index] as number) {
    const before = previous[index] as number;
    if (before < 0 || before !== index - 1 || partner(before) !== partner(index) - 1)
      series.push([index, partner(index)]);
  }
  return series.reverse();
}

function search(a: Int32Array, b: Int32Array): Promise<ArrayChange<number>[] | undefined> {
  return new Promise((callback) => {
    if (a.length + b.length <= QUICK_LINES) callback(diffArrays([...a], [...b]));
    else diffArrays(Array.from(a), Array.from(b), { maxEditLength: MAX_EDIT_LENGTH, callback });
  });
}

/** The differences between two stretches of lines, which start at `from` and at `to`. */
async function compareGap(a: Int32Array, b: Int32Array, from: number, to: number): Promise<Difference[]> {
  const shortest = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shortest && a[start] === b[start]) start++;
  while (end < shortest - start && a[a.length - 1 - end] === b[b.length - 1 - end]) end++;
  const [old, fresh] = [a.subarray(start, a.length - end), b.subarray(start, b.length - end)];
  const at = { from: from + start, to: to + start };
  if (old.length + fresh.length === 0) return [];
  const inOld = new Set(old);
  const changes = fresh.some((line) => inOld.has(line)) && (await search(old, fresh));
  if (!changes) return [{ ...at, removed: old.length, added: fresh.length }];
  const found: Difference[] = [];
  let open: Difference | undefined;
  for (const { added, removed, value } of changes) {
    if (added || removed) {
      open ??= { ...at, removed: 0, added: 0 };
      if (found.at(-1) !== open) found.push(open);
      open[added ? "added" : "removed"] += value.length;
    } else open = undefined;
    if (!added) at.from += value.length;
    if (!removed) at.to += value.length;
  }
  return found;
}

function joinNeighbours(all: Difference[]): Difference[] {
  const size = Math.ceil(all.length / MAX_DIFFERENCES);
  if (size <= 1) return all;
  return Array.from({ length: Math.ceil(all.length / size) }, (_, group) => {
    const { from, to } = all[group * size] as Difference;
    const last = all[Math.min(all.length, (group + 1) * size) - 1] as Difference;
    return { from, to, removed: last.from + last.removed - from, added: last.to + last.added - to };
  });
}

/** In order. With `loose`, lines that differ only in their endings are equal. */
export async function diffLines(before: Content, after: Content, loose = false): Promise<Difference[]> {
  const [oldTotal, newTotal] = [lineTotal(before), lineTotal(after)];
  const shortest = Math.min(oldTotal, newTotal);
  const same = (from: number, to: number, count: number): boolean =>
    linesOf(before, from, count).equals(linesOf(after, to, count));
  const start = sharedLength(shortest, (done, count) => same(done, done, count));
  const end = sharedLength(shortest - start, (done, count) =>
    same(oldTotal - done - count, newTotal - done - count, count),
  );
  const known = new Map<string, number>();
  const a = await numberLines(before, start, oldTotal - start - end, known, loose);
  const b = await numberLines(after, start, newTotal - start - end, known, loose);
  const found: Difference[] = [];
  let [from, to] = [0, 0];
  for (const [nextFrom, nextTo] of [...(await anchors(a, b, known.size)), [a.length, b.length] as const]) {
    found.push(...(await compareGap(a.subarray(from, nextFrom), b.subarray(to, nextTo), start + from, start + to)));
    [from, to] = [nextFrom, nextTo];
    await pace();
  }
  return joinNeighbours(found);
}
