// The view's only way out: requests to the extension, and the state that the editor keeps across reloads.
import { signal } from "@preact/signals";
import { messageOf, OutriggerError } from "../base/errors.ts";
import type { ToView, ViewMethod, ViewParams, ViewResult } from "../protocol/view.ts";

const STATE_VERSION = 1;

interface Saved {
  version?: number;
  /** The extension restores a side panel from this. */
  sessionId?: string;
  /** Unsent text by chat, the newest last. */
  drafts?: [sessionId: string, text: string, at?: number][];
  /** Tells this view's drafts from another window's. */
  view?: string;
  /** A finding that was being edited. */
  finding?: string;
}

const editor = acquireVsCodeApi();
const pending = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
// A reply to the page before a reload must not answer a request of this one.
let lastId = Date.now();

/** The chat that is shown, once the extension has named it. */
export const sessionId = signal<string | undefined>(undefined);
/** Why the user's last action failed. */
export const complaint = signal("");

export function saved(): Saved {
  const state = editor.getState() as Saved | undefined;
  return state?.version === STATE_VERSION ? state : { version: STATE_VERSION };
}

export const save = (change: Saved): void => editor.setState({ ...saved(), ...change });

export function request<M extends ViewMethod>(
  method: M,
  params: ViewParams<M>,
  chat = sessionId.peek(),
): Promise<ViewResult<M>> {
  return new Promise((resolve, reject) => {
    pending.set(++lastId, { resolve, reject });
    editor.postMessage({ id: lastId, method, params, sessionId: chat });
  });
}

export function complain(error: unknown): undefined {
  complaint.value = messageOf(error);
}

/** A request for the user's own action. A failure is shown, and gives `undefined`. */
export function perform<M extends ViewMethod>(method: M, params: ViewParams<M>): Promise<ViewResult<M> | undefined> {
  complaint.value = "";
  return request(method, params).catch(complain);
}

export type Action = ViewParams<"act">["action"];
export const act = (action: Action): void => void perform("act", { action });

/** `earlier` are the messages that came before the view's code. */
export function listen(handle: (message: Exclude<ToView, { type: "reply" }>) => void, earlier: ToView[] = []): void {
  const receive = (message: ToView): unknown => {
    if (message.type !== "reply") return handle(message);
    const { id, error, value } = message;
    const caller = pending.get(id);
    pending.delete(id);
    return error ? caller?.reject(new OutriggerError(error.code, error.message)) : caller?.resolve(value as never);
  };
  window.addEventListener("message", ({ data }: MessageEvent<ToView>) => receive(data));
  earlier.forEach(receive);
}
