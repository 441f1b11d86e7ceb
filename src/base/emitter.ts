import type { Disposable } from "./disposable.ts";

export type Event<T> = (listener: (value: T) => void) => Disposable;

export class Emitter<T = void> {
  // Replaced, never changed, so that a listener may subscribe or leave while an event is delivered.
  private listeners: readonly { call: (value: T) => void }[] = [];

  readonly event: Event<T> = (call) => {
    const listener = { call };
    this.listeners = [...this.listeners, listener];
    return {
      dispose: () => {
        listener.call = () => {};
        this.listeners = this.listeners.filter((other) => other !== listener);
      },
    };
  };

  /** A listener that throws harms neither the others nor the sender. */
  fire(value: T): void {
    for (const listener of this.listeners) {
      try {
        listener.call(value);
      } catch (error) {
        console.error(error);
      }
    }
  }

  /** Like `fire`, and waits for the promises that listeners return. */
  async fireAndWait(value: T): Promise<void> {
    const results = await Promise.allSettled(this.listeners.map(async (listener) => listener.call(value)));
    for (const result of results) if (result.status === "rejected") console.error(result.reason);
  }
}
