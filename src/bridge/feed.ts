import { type Disposable, DisposableStore } from "../base/disposable.ts";
import type { Event } from "../base/emitter.ts";
import type { ChatLog } from "../chat-log/log.ts";
import { isBoundary } from "../chat-log/state.ts";
import type { ChatEvent, LiveUpdate, Prompt } from "../protocol/events.ts";
import type { ChatStatus, Frame } from "../protocol/feed.ts";
import type { Page } from "../protocol/view.ts";
import { PAGE_EVENTS } from "../protocol/view-constants.ts";
import { labelled } from "../tools/call-labels.ts";

/** At most this often a client hears of streamed text: smooth to read, and few frames. */
const FLUSH_MS = 30;
/** Events sent before the client's readiness is checked again. */
const BATCH_EVENTS = 20;
export const MAX_SNAPSHOT_EVENTS = 2_000;

/** One chat, as the feed needs it. */
export interface FeedSource {
  id: string;
  log: ChatLog;
  live: { onUpdate: Event<LiveUpdate>; replay(): LiveUpdate[] };
  status(): ChatStatus;
  /** The status may have changed for another reason than an event. */
  onChange: Event<unknown>;
  onEnd: Event<unknown>;
}

export interface FeedClient {
  /** Returns false when the client is behind. Nothing more is sent until `resume`. */
  send(frames: Frame[]): boolean;
  end(): void;
}

function withoutBulk<T extends Prompt>(prompt: T): T {
  const attachments = prompt.attachments?.map(({ label }) => ({ label, text: "" }));
  return { ...prompt, attachments, images: prompt.images?.map(({ mediaType }) => ({ mediaType, data: "" })) };
}

/** An event without what only the model needs: the system prompt, attached contents, image data and signatures. */
export function forClients(event: ChatEvent): ChatEvent {
  switch (event.type) {
    case "system":
      return { ...event, text: "", pluginText: [] };
    case "user":
      return withoutBulk(event);
    case "queued":
      return event.prompt ? { ...event, prompt: withoutBulk(event.prompt) } : event;
    case "assistant":
      return {
        ...event,
        parts: event.parts.map((part) => ({
          ...(part.type === "tool-call" ? labelled(part) : part),
          metadata: undefined,
        })),
      };
    case "tool-result":
      return { ...event, images: undefined };
    default:
      return event;
  }
}

export function snapshot(log: ChatLog, fromSeq: number): { events: ChatEvent[]; truncated: boolean } {
  const from = Math.max(fromSeq, log.inheritedCount + 1);
  const to = from + MAX_SNAPSHOT_EVENTS - 1;
  return { events: log.range(from, to).map(forClients), truncated: to < log.lastSeq };
}

/** The newest standing events before `beforeSeq`. A page never begins between a reply and its results. */
export function pageBefore(log: ChatLog, beforeSeq: number): Page {
  const events: ChatEvent[] = [];
  let awaitsReply = false;
  for (const event of log.backwards(beforeSeq - 1)) {
    if (events.length >= PAGE_EVENTS && !awaitsReply) return { events: events.reverse(), hasEarlier: true };
    events.push(forClients(event));
    if (event.type === "tool-result" || event.type === "assistant") awaitsReply = event.type === "tool-result";
    // What a side chat inherited is shown only on request.
    if (isBoundary(event)) return { events: events.reverse(), hasEarlier: event.seq > 1 };
  }
  return { events: events.reverse(), hasEarlier: false };
}

/** Adds an update to those not yet sent, which therefore never outgrow one reply. */
function coalesce(pending: LiveUpdate[], update: LiveUpdate): LiveUpdate[] {
  if (update.type === "progress") {
    return [...pending.filter((other) => other.type !== "progress" || other.callId !== update.callId), update];
  }
  if (update.type !== "delta") return [...pending.filter(({ type }) => type === "progress"), update];
  const index = pending.findIndex((other) => other.type === "delta" && other.kind === update.kind);
  const earlier = pending[index];
  return earlier?.type === "delta"
    ? pending.with(index, { ...earlier, text: earlier.text + update.text })
    : [...pending, update];
}

function outlives(update: LiveUpdate, event: ChatEvent): boolean {
  if (event.type === "turn-end") return false;
  if (update.type === "progress") return event.type !== "tool-result" || event.callId !== update.callId;
  return event.type !== "assistant";
}

/**
 * Sends each event after `afterSeq` once and in order, then what is in flight, then the status when it changes. A
 * client that is behind costs a cursor, not a buffer: its events wait in the log.
 */
export function follow(source: FeedSource, afterSeq: number, client: FeedClient): Disposable & { resume(): void } {
  const { log } = source;
  const subscriptions = new DisposableStore();
  let cursor = Math.min(Math.max(afterSeq, log.inheritedCount), log.lastSeq);
  let pending = source.live.replay();
  let sentStatus = "";
  let ready = client.send([
    { type: "hello", data: { sessionId: source.id, lastSeq: log.lastSeq, inheritedEventCount: log.inheritedCount } },
  ]);
  let timer: ReturnType<typeof setTimeout> | undefined;
  let flushedAt = 0;

  const flush = (): void => {
    clearTimeout(timer);
    timer = undefined;
    flushedAt = performance.now();
    while (ready && cursor < log.lastSeq) {
      const events = log.range(cursor + 1, cursor + BATCH_EVENTS);
      cursor += events.length;
      ready = client.send(events.map((event) => ({ type: "event", data: forClients(event) })));
    }
    if (!ready) return;
    const frames = pending.map((data): Frame => ({ type: "live", data }));
    pending = [];
    const status = source.status();
    const text = JSON.stringify(status);
    if (text !== sentStatus) frames.push({ type: "status", data: status });
    sentStatus = text;
    if (frames.length > 0) ready = client.send(frames);
  };
  const schedule = (): void => {
    timer ??= setTimeout(flush, Math.max(0, flushedAt + FLUSH_MS - performance.now()));
  };
  const dispose = (): void => {
    ready = false;
    clearTimeout(timer);
    subscriptions.dispose();
  };

  subscriptions.add(
    log.onEvent((event) => {
      pending = pending.filter((update) => outlives(update, event));
      schedule();
    }),
  );
  subscriptions.add(
    source.live.onUpdate((update) => {
      pending = coalesce(pending, update);
      schedule();
    }),
  );
  subscriptions.add(source.onChange(schedule));
  subscriptions.add(
    source.onEnd(() => {
      flush();
      client.send([{ type: "error", data: { code: "not-found", message: "This chat was closed." } }]);
      dispose();
      client.end();
    }),
  );
  flush();
  return {
    dispose,
    resume() {
      ready = true;
      flush();
    },
  };
}
