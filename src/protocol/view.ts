import * as z from "zod";
import type { ChatEvent, Failure } from "./events.ts";
import type { Frame } from "./feed.ts";
import type { Image } from "./messages.ts";
import { tryRequest } from "./tries.ts";
import { IMAGE_TYPES, MAX_IMAGE_BYTES, MAX_IMAGES } from "./view-constants.ts";

const nothing = z.object({});
const seq = z.int().positive();
const id = z.string().max(200);
const text = z.object({ text: z.string() });
const image = z.object({
  mediaType: z.enum(IMAGE_TYPES),
  data: z.base64().max(Math.ceil(MAX_IMAGE_BYTES / 3) * 4),
});

/** The view keeps what is typed after this request, and sends it as `typedSince`. */
const handsOver = z.boolean().optional();

/** Unsent text, as the view with the id `view` had it at the time `at`. */
export const draftSchema = text.extend({ finding: z.string().optional(), view: id, at: z.number() });
export type Draft = z.infer<typeof draftSchema>;

/** All that a chat view can ask of the extension. It can name no command of its own. */
export const viewRequests = {
  ready: nothing,
  earlier: z.object({ beforeSeq: seq }),
  send: text.extend({ images: z.array(image).max(MAX_IMAGES), handsOver }),
  keepDraft: draftSchema,
  typedSince: text,
  focus: z.object({ taken: z.boolean() }),
  suggest: z.object({ query: z.string().max(1_000) }),
  stop: nothing,
  resume: nothing,
  unqueue: z.object({ seq }),
  imagesOf: z.object({ seq }),
  approve: z.object({ id, answer: z.enum(["allow", "always", "deny"]) }),
  answer: z.object({ id, answer: z.string().max(100_000).nullable() }),
  rewind: z.object({ seq }),
  undoRewind: z.object({ undoId: seq }),
  fork: z.object({ atSeq: seq.optional(), quote: z.string().optional(), handsOver }),
  onTry: tryRequest,
  draftFinding: nothing,
  cancelFinding: nothing,
  sendBack: text,
  openFile: z.object({ path: z.string().max(4_096), line: seq.optional() }),
  openDiff: z.object({ path: z.string().max(4_096) }),
  openLink: z.object({ url: z.url({ protocol: /^(https?|mailto)$/ }) }),
  openTerminal: z.object({ id }),
  sendToBackground: z.object({ id }),
  copy: text,
  insert: text,
  act: z.object({
    action: z.enum([
      "setUpModel",
      "pickModel",
      "pickReasoning",
      "settings",
      "review",
      "newChat",
      "newTerminal",
      "promote",
      "showParent",
    ]),
  }),
};

export type ViewMethod = keyof typeof viewRequests;
export type ViewParams<M extends ViewMethod> = z.infer<(typeof viewRequests)[M]>;

/** Some of a chat's events that were not rewound, oldest first. */
export interface Page {
  events: ChatEvent[];
  hasEarlier: boolean;
}

interface Results {
  earlier: Page;
  /** Of the prompt that this event holds. The feed carries no image data. */
  imagesOf: Image[];
  suggest: string[];
  /** The prompt that was taken back, or `undefined` when the user thought better of it. */
  rewind: string | undefined;
  draftFinding: string;
  /** The text that was taken back, or `undefined` when the agent or an earlier click has it. */
  unqueue: string | undefined;
  /** Whether anything waited for it. */
  typedSince: boolean;
}
export type ViewResult<M extends ViewMethod> = M extends keyof Results ? Results[M] : unknown;

export const viewCall = z.object({
  id: z.int(),
  method: z.enum(Object.keys(viewRequests) as [ViewMethod]),
  params: z.unknown(),
  /** The chat that the view showed when the user acted. */
  sessionId: z.string().optional(),
});

export type ToView =
  /** Replaces what the view shows. Frames follow from the end of the page. */
  | { type: "show"; sessionId: string; page: Page; draft?: Draft }
  | { type: "frames"; frames: Frame[] }
  | { type: "reply"; id: number; value?: unknown; error?: Failure }
  /** The user is typing for this view somewhere else. `keys` follows, with all that they typed there. */
  | { type: "keysComing"; takeFocus: boolean }
  | { type: "keys"; text: string }
  | ViewOrder;

/** What the editor's commands have a view do. */
export type ViewOrder = { type: "focus" } | { type: "beginSendBack" } | { type: "addToDraft"; text: string };
