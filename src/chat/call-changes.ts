// Ties chats to their workspace's checkpoints: takes the first in good time, and shows what each call changed.

import { attempt, logFailure } from "../base/errors.ts";
import type { CopyView } from "../protocol/access.ts";
import type { Author, Recorded } from "../review/recorder.ts";
import { shortPath } from "../tools/files/environment.ts";
import { byName } from "../tools/files/outline.ts";
import type { Checkpoints } from "../workspace/checkpoints/checkpoints.ts";
import type { Chat } from "./chat.ts";
import type { Chats } from "./chats.ts";

/** For each list in one event. Changed Files has them all. */
export const MAX_LISTED_CHANGES = 200;

export function showChanges(
  chat: Chat,
  { author, changes, notCovered }: Recorded & { author: Author },
  copy?: CopyView,
): void {
  const nameOf = (path: string): string => shortPath(chat.cwd, path, copy);
  const beyond = ({ length }: readonly unknown[]): number => Math.max(0, length - MAX_LISTED_CHANGES);
  chat.record({
    type: "call-changes",
    callId: author.callId,
    certain: author.certain,
    files: changes
      .toSorted((a, b) => byName(a.path, b.path))
      .slice(0, MAX_LISTED_CHANGES)
      .map(({ path, status, from }) => ({ path, name: nameOf(path), status, from: from && nameOf(from) })),
    moreFiles: beyond(changes),
    notCovered: notCovered.slice(0, MAX_LISTED_CHANGES).map(({ path, reason }) => ({ name: nameOf(path), reason })),
    moreNotCovered: beyond(notCovered),
  });
}

/** `open` finds a chat or side chat that is not in memory. */
export function followCallChanges(checkpoints: Checkpoints, chats: Chats, open: (id: string) => Promise<Chat>): void {
  const prompted = new Set<string>();
  chats.onDidAdd((chat) => {
    if (chat.workspace.checkpoints !== checkpoints) return;
    // A command may have gone on while no window was open.
    void checkpoints.look();
    chat.onEvent(({ type }) => {
      // A wrong setting is for the turn to report.
      if (type !== "turn-start" || !chat.log.held || attempt(() => chat.access) === "read-only") return;
      // Side chats come and go, and closing one should not cost its parent a new first checkpoint.
      prompted.add(chat.role.parentId ?? chat.id);
      void checkpoints.prepare();
    });
  });
  chats.onDidEnd(async (id) => {
    if (prompted.delete(id) && prompted.size === 0) await checkpoints.rest();
  });
  checkpoints.onDidRecord((recorded) => {
    const { chatId } = recorded.author;
    const loaded = chats.find(chatId);
    // At once, so that the event comes before the call's result.
    if (loaded) showChanges(loaded, recorded);
    else
      open(chatId)
        .then(
          (chat) => showChanges(chat, recorded),
          // The chat is gone, and its call with it.
          () => undefined,
        )
        .catch(logFailure("A chat could not show what its command changed"));
  });
}
