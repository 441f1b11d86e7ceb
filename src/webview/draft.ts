// What the user has typed and not sent. It is never lost: not to a reload, another chat or a failure.
import { signal } from "@preact/signals";
import type { ChatEvent } from "../protocol/events.ts";
import type { ViewParams } from "../protocol/view.ts";
import { following, isBusy } from "./chat.ts";
import { focusMessageBox } from "./focus.ts";
import { complain, complaint, perform, request, save, saved, sessionId } from "./host.ts";
import { forgetUnconfirmed, mayBeSecret, unconfirmedText } from "./maybe-secret.ts";

export type DraftImage = ViewParams<"send">["images"][number];

/** Chats whose drafts one view keeps. */
const MAX_DRAFTS = 50;
/** Images are megabytes each, so they are kept in memory only, for this many other chats. */
const MAX_IMAGE_DRAFTS = 5;
const KEEP_AFTER_MS = 200;

export const draft = signal("");
export const images = signal<readonly DraftImage[]>([]);

let imagesElsewhere: [chat: string, images: readonly DraftImage[]][] = [];
let keeping: ReturnType<typeof setTimeout> | undefined;
/** The prompt last sent from here, until the model answers it. */
let unanswered: string | undefined;
/** That prompt, once its turn has failed and it is back in the box. */
let returned: string | undefined;

const storedDraft = (chat: string): string | undefined => saved().drafts?.find(([id]) => id === chat)?.[1];
export const joined = (...texts: (string | undefined)[]): string => texts.filter(Boolean).join("\n\n");

function store(chat: string, text: string): void {
  const others = saved().drafts?.filter(([id, other]) => id !== chat && other !== "") ?? [];
  save({ drafts: [...others.slice(1 - MAX_DRAFTS), [chat, text]] });
}

function keep(chat: string, text: string): void {
  request("keepDraft", { text }, chat).catch(complain);
}

export function setDraft(text: string): void {
  draft.value = text;
  const chat = sessionId.peek();
  if (!chat || mayBeSecret(text)) return;
  store(chat, text);
  clearTimeout(keeping);
  if (text === "") keep(chat, text);
  else keeping = setTimeout(keep, KEEP_AFTER_MS, chat, text);
}

export function addToDraft(text: string): void {
  setDraft(draft.value + (/\S$/.test(draft.value) ? " " : "") + text);
}

/** Puts text back in the box, ahead of what has been typed since. */
function restoreDraft(text: string): void {
  setDraft(joined(text, draft.value));
}

/** Puts the prompt that event `seq` holds back in the box, with its images. */
export async function editAgain(seq: number, text: string): Promise<void> {
  const chat = sessionId.peek();
  restoreDraft(text);
  const attached = await perform("imagesOf", { seq });
  if (attached && chat === sessionId.peek()) images.value = [...(attached as DraftImage[]), ...images.value];
}

/** Moves to the draft of `chat`. `kept` is the extension's copy, for a view that has none. */
export function switchDraft(chat: string, kept: string): void {
  const previous = sessionId.peek();
  if (previous === chat) return;
  const typedEarly = previous ? "" : draft.value;
  if (previous) {
    const own = imagesElsewhere.find(([id]) => id === chat)?.[1] ?? [];
    imagesElsewhere = imagesElsewhere.filter(([id]) => id !== chat).slice(1 - MAX_IMAGE_DRAFTS);
    if (images.value.length > 0) imagesElsewhere.push([previous, images.value]);
    images.value = own;
  }
  keeping = unanswered = returned = undefined;
  sessionId.value = chat;
  save({ sessionId: chat });
  setDraft(joined(unconfirmedText(chat) ?? storedDraft(chat) ?? kept, typedEarly));
}

/** Goes on after a failure. The failed prompt is in the chat already, so its copy leaves the box. */
export function retry(): void {
  if (draft.value === returned) setDraft("");
  unanswered = returned;
  returned = undefined;
  following.value = true;
  void perform("resume", {});
  focusMessageBox();
}

/** Leaves what was in the box before the command began to wait. */
export function discardUnconfirmed(): void {
  forgetUnconfirmed();
  draft.value = storedDraft(sessionId.value ?? "") ?? "";
}

export async function sendDraft(): Promise<void> {
  if (!mayBeSecret(draft.value, true)) await sendConfirmed();
}

export async function sendConfirmed(): Promise<void> {
  const [chat, text, attached] = [sessionId.value, draft.value, images.value];
  if (text.trim() === "" && attached.length === 0) return;
  if (text === returned && attached.length === 0) return retry();
  setDraft("");
  images.value = [];
  complaint.value = "";
  following.value = true;
  if (!isBusy.value) unanswered = text;
  try {
    await request("send", { text, images: [...attached] });
  } catch (error) {
    unanswered = undefined;
    complain(error);
    if (chat && chat !== sessionId.value) return store(chat, joined(text, storedDraft(chat)));
    restoreDraft(text);
    images.value = [...attached, ...images.value];
  }
}

/** Returns a prompt to the box when its turn fails before the model has said anything. */
export function watchPrompt(event: ChatEvent): void {
  if (event.type === "turn-start") returned = undefined;
  if (event.type === "user" && event.text.trim() !== unanswered?.trim()) unanswered = undefined;
  if (event.type === "turn-end" && event.reason === "failed" && unanswered && draft.value === "") {
    returned = unanswered;
    setDraft(returned);
  }
  if (event.type === "assistant" || event.type === "turn-end") unanswered = undefined;
}
