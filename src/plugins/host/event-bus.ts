type Subscriber = (name: string, data: unknown) => void;

/** Carries events between the plugins of one window. */
export class EventBus {
  private readonly subscribers = new Map<string, Set<Subscriber>>();

  subscribe(name: string, subscriber: Subscriber): void {
    this.subscribers.set(name, (this.subscribers.get(name) ?? new Set()).add(subscriber));
  }

  unsubscribe(name: string, subscriber: Subscriber): void {
    const subscribers = this.subscribers.get(name);
    subscribers?.delete(subscriber);
    if (subscribers?.size === 0) this.subscribers.delete(name);
  }

  publish(name: string, data: unknown): void {
    for (const subscriber of this.subscribers.get(name) ?? []) subscriber(name, data);
  }
}
