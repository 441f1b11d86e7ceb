// A side chat's cost counts in its parent's total, which outlives it.
import { codeOf, logFailure } from "../../base/errors.ts";
import { addUsage } from "../../chat-log/state.ts";
import type { ChatEvent } from "../../protocol/events.ts";
import type { Usage } from "../../protocol/messages.ts";
import type { Chat } from "../chat.ts";

/** How soon a parent that runs in another window is tried again. */
const RETRY_MS = 1_000;

const usageOf = (event: ChatEvent): Usage[] => ("usage" in event && event.usage ? [event.usage] : []);

/** The parent's log says how far it has been charged, so a reload or a reopening charges nothing twice. */
function charge({ id, log }: Chat, parent: Chat, upToSeq: number): void {
  const release = parent.log.hold();
  try {
    const last = parent.log
      .range(log.inheritedCount + 1)
      .findLast((event) => event.type === "usage" && event.sideChat?.id === id);
    const charged = (last?.type === "usage" && last.sideChat?.upToSeq) || log.inheritedCount;
    const owed = log.range(charged + 1, upToSeq).flatMap(usageOf);
    if (owed.length > 0) parent.record({ type: "usage", usage: owed.reduce(addUsage), sideChat: { id, upToSeq } });
  } finally {
    release();
  }
}

/** Charges the parent with what `side` has spent, and with what it spends until it is promoted. */
export function shareCost(side: Chat, parent: Chat): void {
  let upToSeq = 0;
  let retrying = false;
  const settle = (): void => {
    try {
      charge(side, parent, upToSeq);
    } catch (error) {
      if (codeOf(error) !== "chat-busy") {
        logFailure("A side chat's cost was not added to its parent's")(error);
        return;
      }
      const lease = parent.lease();
      retrying = true;
      setTimeout(() => {
        retrying = false;
        settle();
        lease.dispose();
      }, RETRY_MS).unref();
    }
  };
  const spent = (event?: ChatEvent): void => {
    if (!event || usageOf(event).length === 0 || !side.isSideChat) return;
    upToSeq = event.seq;
    if (!retrying) settle();
  };
  spent(side.log.range(side.log.inheritedCount + 1).findLast((event) => usageOf(event).length > 0));
  side.onEvent(spent);
}
