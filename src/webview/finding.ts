// What a side chat is about to send back, while the user edits it.
import { signal } from "@preact/signals";
import { finding, joined, keepUnsent, restoreDraft } from "./draft.ts";
import { findingBox, focusIn, thenType } from "./focus.ts";
import { complain, complaint, request } from "./host.ts";

export const isDrafting = signal(false);
let drafts = 0;

/** The user's own words win over a summary that is still being drafted. */
export function editFinding(text: string | undefined): void {
  if (isDrafting.value) request("cancelFinding", {}).catch(complain);
  drafts++;
  isDrafting.value = false;
  finding.value = text;
  keepUnsent();
}

/** Adds to a finding that is open already. The focus follows the render that the edit has queued. */
export function openFinding(text: string): void {
  editFinding(finding.value?.includes(text) ? finding.value : joined(finding.value, text));
  queueMicrotask(() => focusIn(findingBox));
}

export const closeFinding = thenType(() => editFinding(undefined));

/** A promoted chat has no parent to send it to. */
export function moveFindingToDraft(): void {
  const text = finding.value;
  if (text === undefined) return;
  restoreDraft(text);
  editFinding(undefined);
}

export async function draftFinding(): Promise<void> {
  openFinding("");
  complaint.value = "";
  isDrafting.value = true;
  const own = ++drafts;
  const text = await request("draftFinding", {}).catch((error) => (own === drafts ? complain(error) : undefined));
  if (own !== drafts) return;
  isDrafting.value = false;
  editFinding(text ?? "");
}

/** Closes at once, so that the next keys have a box. A refused finding comes back. */
export function sendFinding(): void {
  const text = finding.value;
  if (!text?.trim()) return;
  closeFinding();
  complaint.value = "";
  request("sendBack", { text }).catch((error) => editFinding(complain(error) ?? joined(text, finding.value)));
}
