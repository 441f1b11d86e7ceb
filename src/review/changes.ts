// What a chat did to each file, folded from its log.
import type { ChatEvent } from "../protocol/events.ts";

/** The agent turned one content into another. Both are names in the snapshot store; `null` is no file. */
export interface Step {
  before: string | null;
  after: string | null;
}

/** Oldest first. A new step begins wherever someone else changed the file in between. */
export type StepsByPath = Map<string, Step[]>;

function add(byPath: StepsByPath, path: string, { before, after }: Step): void {
  const steps = byPath.get(path) ?? [];
  const last = steps.at(-1);
  if (last?.after === before) last.after = after;
  else steps.push({ before, after });
  byPath.set(path, steps);
}

export function allSteps(events: readonly ChatEvent[]): StepsByPath {
  const byPath: StepsByPath = new Map();
  for (const event of events) if (event.type === "file-change") add(byPath, event.path, event);
  return byPath;
}

/** The steps that the user has neither kept nor reverted. */
export function openSteps(events: readonly ChatEvent[]): StepsByPath {
  const byPath: StepsByPath = new Map();
  for (const event of events) {
    if (event.type === "file-change") add(byPath, event.path, event);
    else if (event.type === "file-review" && event.settled) byPath.delete(event.path);
    else if (event.type === "file-review")
      byPath.set(event.path, [{ before: event.baseline, after: event.reviewed ?? null }]);
  }
  return byPath;
}
