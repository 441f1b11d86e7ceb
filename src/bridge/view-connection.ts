import type { Disposable } from "../base/disposable.ts";
import { failureOf, OutriggerError } from "../base/errors.ts";
import type { Chat } from "../chat/chat.ts";
import type { ChatStatus } from "../protocol/feed.ts";
import { validate } from "../protocol/validate.ts";
import {
  type ToView,
  type ViewMethod,
  type ViewOrder,
  type ViewParams,
  type ViewResult,
  viewCall,
  viewRequests,
} from "../protocol/view.ts";
import { type ChatServices, feedOf } from "./chat-feed.ts";
import { follow, pageBefore } from "./feed.ts";

type Handlers<M extends ViewMethod> = {
  [K in M]: (params: ViewParams<K>, chat: Chat) => ViewResult<K> | Promise<ViewResult<K>>;
};
type CoreMethod =
  | "ready"
  | "earlier"
  | "keepDraft"
  | "stop"
  | "resume"
  | "unqueue"
  | "imagesOf"
  | "approve"
  | "answer"
  | "draftFinding"
  | "cancelFinding"
  | "sendBack";
/** The requests that need the editor. */
export type EditorHandlers = Handlers<Exclude<ViewMethod, CoreMethod>>;

/** A webview keeps its own draft. This copy outlives it, for a side chat that is closed and reopened. */
const drafts = new Map<string, string>();
const MAX_DRAFTS = 100;

/** The extension's end of one webview: sends it a chat's feed and serves its requests. */
export class ViewConnection implements Disposable {
  private feed: Disposable | undefined;
  private lease: Disposable;
  private drafting: AbortController | undefined;
  /** Given before the view was ready. */
  private readonly orders: ViewOrder[] = [];
  private readonly handlers: Handlers<ViewMethod>;

  constructor(
    private readonly app: ChatServices,
    private chat: Chat,
    private readonly view: { post(message: ToView): void; onStatus?(status: ChatStatus): void },
    editor: EditorHandlers,
  ) {
    this.lease = chat.lease();
    this.handlers = {
      ...editor,
      ready: () => this.attach(),
      earlier: ({ beforeSeq }, { log }) => pageBefore(log, Math.min(beforeSeq, log.lastSeq + 1)),
      keepDraft: ({ text }, { id }) => {
        drafts.delete(id);
        if (text) drafts.set(id, text);
        for (const oldest of drafts.keys()) if (drafts.size > MAX_DRAFTS) drafts.delete(oldest);
      },
      stop: (_, chat) => app.intake.stop(chat),
      resume: (_, chat) => void chat.turns.resume(),
      unqueue: ({ seq }, chat) => chat.turns.unqueue(seq),
      imagesOf({ seq }, { log }) {
        const event = log.at(seq);
        return (event?.type === "queued" ? event.prompt : event?.type === "user" ? event : undefined)?.images ?? [];
      },
      approve: ({ id, answer }, chat) => app.chats.here(chat).replies.approve(id, answer),
      answer: ({ id, answer }, chat) => app.chats.here(chat).replies.answer(id, answer),
      draftFinding: async (_, { id }) => {
        this.drafting?.abort();
        this.drafting = new AbortController();
        const { signal } = this.drafting;
        return (await app.sideChats.get(id)).draftFinding(signal);
      },
      cancelFinding: () => this.drafting?.abort(),
      sendBack: async ({ text }, { id }) => (await app.sideChats.get(id)).sendBack(text),
    };
  }

  show(chat: Chat): void {
    const earlier = this.lease;
    this.chat = chat;
    this.lease = chat.lease();
    earlier.dispose();
    if (this.feed) this.attach();
  }

  focus(): void {
    this.order({ type: "focus" });
  }

  /** Opens the editor for a side chat's finding, with a drafted summary. */
  beginSendBack(): void {
    this.order({ type: "beginSendBack" });
  }

  addToDraft(text: string): void {
    this.order({ type: "addToDraft", text });
  }

  async receive(message: unknown): Promise<void> {
    const call = viewCall.safeParse(message).data;
    if (!call) return;
    try {
      const { method, sessionId = this.chat.id } = call;
      if (method !== "ready" && method !== "keepDraft" && sessionId !== this.chat.id) {
        throw new OutriggerError("not-found", "The view has moved to another chat. Try again.");
      }
      const params = validate<unknown>(viewRequests[method], call.params, "That cannot be sent");
      const chat = method === "ready" || sessionId === this.chat.id ? this.chat : this.app.chats.find(sessionId);
      const value = await chat?.use(() => this.handlers[method](params as never, chat));
      this.view.post({ type: "reply", id: call.id, value });
    } catch (error) {
      this.view.post({ type: "reply", id: call.id, error: failureOf(error) });
    }
  }

  dispose(): void {
    this.feed?.dispose();
    this.drafting?.abort();
    this.lease.dispose();
  }

  private order(order: ViewOrder): void {
    if (this.feed) this.view.post(order);
    else this.orders.push(order);
  }

  private attach(): void {
    this.feed?.dispose();
    const { id, log } = this.chat;
    const { view } = this;
    view.post({ type: "show", sessionId: id, page: pageBefore(log, log.lastSeq + 1), draft: drafts.get(id) ?? "" });
    this.feed = follow(feedOf(this.app, this.chat), log.lastSeq, {
      send: (frames) => {
        view.post({ type: "frames", frames });
        // The view has let go of the events that an undone rewind brings back.
        if (frames.some(({ type, data }) => type === "event" && data.type === "rewind" && data.restores))
          queueMicrotask(() => this.attach());
        for (const frame of frames) if (frame.type === "status") view.onStatus?.(frame.data);
        return true;
      },
      end() {},
    });
    for (const order of this.orders.splice(0)) view.post(order);
  }
}
