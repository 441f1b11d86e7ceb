// Adds the step from one content to the next to a file's history.
import { type Content, endingOf, hasLines, linesOf, lineTotal } from "./content.ts";
import { asItIs, type Edit, editsOf, type History, isShown, isWhole, lastRuns, placed, type Run } from "./history.ts";
import { type Difference, diffLines } from "./line-diff.ts";

export function startHistory(path: string, content: Content): History {
  const { shape, bom, mode } = content;
  const lines = lineTotal(content);
  return { edits: [{ path, shape, bom, mode }], runs: lines > 0 ? [{ lines, by: 0 }] : [] };
}

/** Without `call` the step is the user's. */
export async function weave(history: History, before: Content, after: Content, call?: number): Promise<void> {
  const add = (edit: Edit): number => history.edits.push({ ...edit, call }) - 1;
  const { shape, bom, mode } = after;
  const isFile = (content: Content): boolean => content.shape !== "none" && content.shape !== "link";
  if (before.shape !== shape || (!hasLines(after) && !before.body.equals(after.body))) {
    const fresh = isFile(after) && !isFile(before);
    replaceAll(history, before, after, add({ shape, bom, ...(fresh && { mode }), needs: sinceLastWhole(history) }));
  } else if (hasLines(after)) {
    // An editor or git may change every line ending. That makes no line the user's.
    const differences = await diffLines(before, after, call === undefined);
    replaceLines(history, before, slideToEdges(history, after, differences), add);
    if (call === undefined) followEndings(history, before, after);
    if (before.bom !== bom) add({ bom });
  }
  if (isFile(before) && isFile(after) && before.mode !== mode) add({ mode });
}

const asNeed = (history: History, id: number): number => (asItIs(history)(id) ? id : -id);

/** The last whole edit that is on, which stands for all before it, and the edits after it. */
function sinceLastWhole(history: History): number[] {
  const needs: number[] = [];
  for (let id = history.edits.length - 1; id > 0; id--) {
    if (history.edits[id]?.path === undefined) needs.push(asNeed(history, id));
    if (isWhole(history, id) && asItIs(history)(id)) break;
  }
  return needs;
}

function remove(run: Run, id: number, text: Buffer): void {
  run.cut = [...(run.cut ?? []), id];
  run.text = text;
}

function replaceAll(history: History, before: Content, after: Content, id: number): void {
  const on = asItIs(history);
  for (const { run, line } of placed(history)) if (isShown(run, on)) remove(run, id, linesOf(before, line, run.lines));
  if (lineTotal(after) > 0) history.runs.push({ lines: lineTotal(after), by: id });
}

/** New lines that end as the line before them could also stand higher. They go where they split nobody's lines. */
function slideToEdges(history: History, after: Content, differences: Difference[]): Difference[] {
  const edges = new Set(placed(history).map(({ line }) => line));
  return differences.map((difference, index) => {
    const previous = differences[index - 1];
    const floor = previous ? previous.from + previous.removed + 1 : 0;
    for (let { from, to, removed, added } = difference; removed === 0 && from >= floor; from--, to--) {
      if (edges.has(from)) return { from, to, removed, added };
      if (to === 0 || !linesOf(after, to - 1, 1).equals(linesOf(after, to + added - 1, 1))) break;
    }
    return difference;
  });
}

/** The runs, split so that each difference starts and ends between two of them. */
function splitAt(history: History, differences: readonly Difference[]): Run[] {
  const on = asItIs(history);
  const edges = differences.flatMap(({ from, removed }) => [from, from + removed]);
  let next = 0;
  return placed(history).flatMap(({ run, line }) => {
    if (!isShown(run, on)) return run;
    const parts: Run[] = [];
    const end = line + run.lines;
    for (let start = line; start < end; ) {
      while ((edges[next] ?? end) <= start) next++;
      const stop = Math.min(edges[next] ?? end, end);
      parts.push({ ...run, lines: stop - start });
      start = stop;
    }
    return parts;
  });
}

function replaceLines(history: History, before: Content, differences: Difference[], add: (edit: Edit) => number): void {
  const on = asItIs(history);
  const wholes = sinceLastWhole(history).filter((need) => isWhole(history, Math.abs(need)));
  const runs = splitAt(history, differences);
  const last = lastRuns(runs);
  const result: Run[] = [];
  /** The edits that have runs both before and after this place. */
  const around = new Set<number>();
  let [index, line] = [0, 0];
  const pass = (): Run => {
    const run = runs[index] as Run;
    for (const id of editsOf(run)) around[last.get(id) === index ? "delete" : "add"](id);
    if (isShown(run, on)) line += run.lines;
    result.push(run);
    index++;
    return run;
  };
  const hiddenNext = (): Run | undefined => {
    const run = runs[index];
    return run && !isShown(run, on) ? run : undefined;
  };

  for (const { from, removed, added } of differences) {
    while (line < from) pass();
    while (removed > 0 && hiddenNext()) pass();
    const id = add({});
    const touched = new Set<number>();
    while (line < from + removed) {
      const start = line;
      const run = pass();
      for (const other of editsOf(run)) touched.add(other);
      if (line > start) remove(run, id, linesOf(before, start, run.lines));
    }
    // Lines that an undo took out belong with those that they had replaced.
    while (result.at(-1)?.cut?.includes(hiddenNext()?.by ?? -1)) pass();
    // Removing lines writes nothing that an undo could lose, so it builds on nothing.
    if (added === 0) continue;
    const needs = new Set([...wholes, ...[...touched, ...around].map((other) => asNeed(history, other))]);
    if (needs.size > 0) (history.edits[id] as Edit).needs = [...needs];
    result.push({ lines: added, by: id });
  }
  history.runs = result.concat(runs.slice(index));
}

function followEndings(history: History, before: Content, after: Content): void {
  const [old, ending] = [endingOf(before), endingOf(after)];
  if (!old || !ending || old === ending) return;
  const on = asItIs(history);
  for (const run of history.runs) {
    const ofAnotherFile = run.cut?.some((id) => isWhole(history, id)) || (isWhole(history, run.by) && !on(run.by));
    if (run.text !== undefined && !ofAnotherFile) run.ending = ending;
  }
}
