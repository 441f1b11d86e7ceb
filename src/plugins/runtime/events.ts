import { notify } from "./host-link.ts";
import { guarded } from "./log.ts";

export class EventEntity<Data = unknown> {
  private constructor(
    private readonly data: Data,
    private reason: string | undefined,
  ) {}

  static create<Data>(data: Data, cancelled = false, reason = ""): EventEntity<Data> {
    return new EventEntity(data, cancelled ? reason : undefined);
  }

  getData(): Data {
    return this.data;
  }

  /** Keeps the event from this plugin's later listeners. Other plugins have their own copy. */
  cancel(reason = ""): this {
    this.reason = reason;
    return this;
  }

  isCancelled(): boolean {
    return this.reason !== undefined;
  }

  getCancelReason(): string {
    return this.reason ?? "";
  }
}

type Listener = (event: EventEntity) => unknown;

/** The listeners of all buses in this process. Every event comes by way of the host, this plugin's own too. */
const listeners = new Map<string, Set<{ bus: EventBus; listener: Listener }>>();

export const hasSubscriptions = (): boolean => listeners.size > 0;

export function deliverEvent(name: string, data: unknown): void {
  const event = EventEntity.create(data);
  const current = listeners.get(name);
  for (const entry of [...(current ?? [])]) {
    if (event.isCancelled()) return;
    if (current?.has(entry)) void guarded(`A listener of ${name} failed`, () => entry.listener(event));
  }
}

function dropIfUnused(name: string): void {
  if (listeners.get(name)?.size !== 0) return;
  listeners.delete(name);
  notify("event.unsubscribe", name);
}

export class EventBus {
  subscribe(name: string, listener: Listener): () => void {
    if (typeof listener !== "function") throw new TypeError(`The listener of ${name} is not a function.`);
    if (!listeners.has(name)) notify("event.subscribe", name);
    const entry = { bus: this, listener };
    listeners.set(name, (listeners.get(name) ?? new Set()).add(entry));
    return () => {
      listeners.get(name)?.delete(entry);
      dropIfUnused(name);
    };
  }

  once(name: string, listener: Listener): () => void {
    const unsubscribe = this.subscribe(name, (event) => {
      unsubscribe();
      return listener(event);
    });
    return unsubscribe;
  }

  publish(name: string, event: EventEntity): void {
    if (!(event instanceof EventEntity)) throw new TypeError("publish takes a name and EventEntity.create(data).");
    notify("event.publish", name, event.getData());
  }

  clear(name: string): void {
    const entries = listeners.get(name);
    for (const entry of entries ?? []) if (entry.bus === this) entries?.delete(entry);
    dropIfUnused(name);
  }

  clearAll(): void {
    for (const name of [...listeners.keys()]) this.clear(name);
  }
}

export const eventBus = new EventBus();
