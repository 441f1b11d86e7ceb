// Unsent text is kept twice, at every key: the editor saves the view's state late, and the extension may be out of reach.
import type { Draft } from "../protocol/view.ts";
import { complain, request, save, saved } from "./host.ts";

/** Chats whose drafts one view keeps. */
const MAX_DRAFTS = 50;

export type Unsent = Pick<Draft, "text" | "finding">;

const view = saved().view ?? Math.random().toString(36).slice(2);
let lastAt = 0;
/** Showing the extension's copy does not make it this view's, or newer. */
let shown: Draft | undefined;

/** The newer of the two copies, unless another window's would replace text that was typed here. */
export function recall(chat: string, theirs?: Draft): Unsent {
  const { drafts, finding, sessionId } = saved();
  const [known, text = "", at = 0] = drafts?.find(([id]) => id === chat) ?? [];
  const own = { text, finding: sessionId === chat ? finding : undefined };
  shown = theirs && (!known || (theirs.at > at && (theirs.view === view || text === ""))) ? theirs : undefined;
  return shown ?? own;
}

export function keep(chat: string, { text, finding }: Unsent): void {
  lastAt = Math.max(Date.now(), lastAt + 1);
  const copy = shown?.text === text && shown.finding === finding ? shown : { text, finding, view, at: lastAt };
  shown = undefined;
  const { drafts = [], sessionId } = saved();
  const others = drafts.filter(([id, other]) => id !== chat && other !== "").slice(1 - MAX_DRAFTS);
  save({ view, drafts: [...others, [chat, text, copy.at]], ...(sessionId === chat && { finding }) });
  request("keepDraft", copy, chat).catch(complain);
}
