// Fetches a comparison's changes from its thread, and sorts them by author.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { FileVersion, FoundChange, NotCovered } from "../../review/recorder.ts";
import { authorOf, noteWritten, runningAt, type Span, type Suspect } from "./authors.ts";
import type { Comparison, Sighting } from "./messages.ts";
import type { Thread } from "./thread.ts";

/** Unpacking one message holds up the extension host for a few milliseconds. */
const PAGE = 1_000;

/** What one call is held to have done. */
export interface Finding extends Suspect {
  since: number;
  changes: FoundChange[];
  madeFolders: string[];
  notCovered: NotCovered[];
}

function foundChange(thread: Thread, sighting: Sighting): FoundChange {
  const version = (side: "before" | "after"): FileVersion | undefined =>
    sighting[side] && {
      ...sighting[side],
      async read() {
        const bytes = await thread.ask("read", { at: sighting.at, side });
        return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      },
    };
  return { path: sighting.path, before: version("before"), after: version("after"), ignored: sighting.ignored };
}

export async function findingsOf(
  thread: Thread,
  comparison: Comparison,
  spans: { running: readonly Span[]; ended: readonly Span[]; ending: Span | undefined },
): Promise<Finding[]> {
  const { running, ended, ending } = spans;
  const findings: Finding[] = [];
  const findingFor = ({ span, certain }: Suspect, since = comparison.sinceMs): Finding => {
    let finding = findings.find((other) => other.span === span && other.certain === certain && other.since === since);
    if (!finding) {
      finding = { span, certain, since, changes: [], madeFolders: [], notCovered: [] };
      findings.push(finding);
    }
    return finding;
  };

  for (let from = 0; from < comparison.count; from += PAGE) {
    if (from > 0) await nextTurn();
    for (const sighting of await thread.ask("changes", { from, to: from + PAGE })) {
      const change = foundChange(thread, sighting);
      if (sighting.missedAtMs !== undefined) {
        const span = runningAt(sighting.missedAtMs, [...ended, ...running]);
        if (span) findingFor({ span, certain: false }, span.startMs).changes.push(change);
      } else if (running.length > 0) {
        const { span, certain } = authorOf(sighting.path, running, ending);
        noteWritten(span, sighting.path);
        findingFor({ span, certain: certain && !sighting.movedIn }).changes.push(change);
      }
    }
  }
  if (running.length === 0) return findings;
  for (const path of comparison.madeFolders) findingFor(authorOf(path, running, ending)).madeFolders.push(path);
  for (const file of comparison.notCovered) findingFor(authorOf(file.path, running, ending)).notCovered.push(file);
  return findings;
}
