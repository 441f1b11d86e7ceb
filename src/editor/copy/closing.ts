import type { App } from "../../app/app.ts";
import { oneLine } from "../../base/text.ts";
import type { SideChat } from "../../chat/side/side-chat.ts";
import { confirm } from "../notify.ts";

export const nameOf = ({ chat }: SideChat): string => `“${oneLine(chat.state.title || "Side Chat", 40)}”`;

/**
 * For the user's own closing, which asks about unapplied changes. A tab cannot refuse to close, so `show` brings it back
 * for the question.
 */
export async function closeAsking(app: App, id: string, show: (side: SideChat) => unknown): Promise<void> {
  const { sideChats } = app;
  if (!sideChats.hasCopy(id)) return sideChats.close(id);
  // One that cannot be brought back from a reload is simply closed.
  const side = await sideChats.get(id).catch(() => undefined);
  if (!side?.copy || !(await side.copy.holdsWork())) return sideChats.close(id);
  show(side);
  const detail =
    "Its copy has changes that are not in the workspace. Reopen Closed Side Chat brings them back until this window closes or reloads, or five more side chats are closed.";
  const question = `Close ${nameOf(side)} without applying its changes?`;
  if (await confirm(question, detail, "Close")) await sideChats.close(id);
}
