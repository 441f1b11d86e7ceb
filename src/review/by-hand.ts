// The edits that the user's own, from `first` on, may have taken back by hand.
import { asItIs, editAt, type History, isShown, isWhole } from "./history.ts";

/** Those whose lines they replaced. `deep` looks behind these, too. */
export function builtOn(history: History, first: number, deep: boolean): Set<number> {
  const on = asItIs(history);
  const suspects = new Set<number>();
  for (let id = history.edits.length - 1; id > 0; id--) {
    if (!on(id) || isWhole(history, id) || !(id >= first || (deep && suspects.has(id)))) continue;
    for (const need of editAt(history, id).needs ?? []) if (need > 0 && !isWhole(history, need)) suspects.add(need);
  }
  return suspects;
}

/** A call's removals right beside their new lines, with the edits that wrote those. A removal leaves no line to replace. */
export function besideRemovals(history: History, first: number): Set<number> {
  const { runs } = history;
  const on = asItIs(history);
  const isRemoval = (id: number): boolean => on(id) && !isWhole(history, id) && editAt(history, id).call !== undefined;
  const suspects = new Set<number>();
  runs.forEach(({ by }, index) => {
    for (const step of by >= first && on(by) ? [-1, 1] : []) {
      for (let at = index + step, run = runs[at]; run && !isShown(run, on); at += step, run = runs[at])
        for (const id of run.cut?.filter(isRemoval) ?? []) suspects.add(id).add(by);
    }
  });
  return suspects;
}
