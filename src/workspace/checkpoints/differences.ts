// Turns what a walk came upon into changes that can be undone, and names those that cannot.
import { dirname, join } from "node:path";
import type { NotCovered } from "../../review/recorder.ts";
import type { Entry } from "./entry.ts";
import { type Survey, tickOf } from "./survey.ts";

/** More are named by their folders, and then not at all. */
const MAX_NAMED = 1_000;

export interface Difference {
  path: string;
  before?: Entry;
  after?: Entry;
  /** It is older than the checkpoint, so it came from a place to which an undo cannot return it. */
  movedIn?: boolean;
}

function isSame(before: Entry, after: Entry): boolean {
  if (before.mode !== after.mode || before.size !== after.size) return false;
  return before.id && after.id ? before.id === after.id : before.mtimeMs === after.mtimeMs;
}

const isOutput = (entry: Entry | undefined): boolean => entry?.content.in === "nothing" && !entry.content.reason;

function fewer(list: NotCovered[]): NotCovered[] {
  let named = list;
  for (let depth = 0; named.length > MAX_NAMED && depth < 8; depth++) {
    const byFolder = named.map(({ path, reason }) => [dirname(path), { path: dirname(path), reason }] as const);
    named = [...new Map(byFolder).values()];
  }
  return named.slice(0, MAX_NAMED);
}

/** `sinceMs` is the time of the walk before. */
export function differences(
  survey: Survey,
  sinceMs: number,
  maxChanges: number,
): { changes: Difference[]; notCovered: NotCovered[] } {
  const notCovered = survey.lostRepositories.map((path) => ({ path, reason: "it is git's own data" }));
  const found: Difference[] = [...survey.deleted];
  const earlier = [...survey.deleted, ...survey.looks].flatMap(({ before }) => before ?? []);
  const coveredInodes = new Set(earlier.filter(({ content }) => content.in !== "nothing").map(({ ino }) => ino));
  for (const { folder, name, before, after, arrival, bornMs } of survey.looks) {
    if (arrival === "first" || (before && isSame(before, after))) continue;
    const path = join(folder.path, name);
    if (arrival === "seen") {
      const old = bornMs > 0 && bornMs < sinceMs - tickOf(bornMs);
      found.push({ path, before, after, movedIn: !before && old && !coveredInodes.has(after.ino) });
    } else if (after.ctimeMs > sinceMs - tickOf(after.ctimeMs) && !isOutput(after)) {
      notCovered.push({ path, reason: "its folder was ignored or out of reach until now" });
    }
  }

  const changes = found.filter(({ path, before, after }) => {
    const sides = [before, after].filter((side) => side !== undefined);
    if (sides.every(isOutput)) return false;
    // A new file needs no copy to be taken back, but an ignored one without a copy is not ours to keep.
    const content = before?.content ?? (after?.ignored ? after.content : undefined);
    if (content?.in !== "nothing") return true;
    notCovered.push({ path, reason: content.reason ?? "it was ignored build output" });
    return false;
  });
  if (changes.length > maxChanges) {
    // First what exists nowhere else.
    const rank = ({ before }: Difference): number => (!before ? 2 : Number(before.content.in === "git"));
    const reason = `one call changed more than ${maxChanges.toLocaleString("en")} files`;
    for (const { path } of changes.sort((a, b) => rank(a) - rank(b)).splice(maxChanges))
      notCovered.push({ path, reason });
  }
  return { changes, notCovered: fewer(notCovered) };
}
