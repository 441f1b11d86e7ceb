/** Idle values that stay in memory though nothing uses them, so that going back to one is instant. */
const KEPT_IDLE = 10;

/**
 * What is in memory, by id. A value that can be read again is left to the garbage collector once it is not among the
 * last used. While anything still refers to it, it is found as the same object, so there are never two of one id.
 */
export class Loaded<T extends object> {
  private readonly known = new Map<string, WeakRef<T>>();
  /** Least recently used first. */
  private readonly kept = new Map<string, T>();

  constructor(private readonly canLetGo: (value: T) => boolean) {}

  get(id: string): T | undefined {
    return this.known.get(id)?.deref();
  }

  values(): T[] {
    for (const [id, reference] of this.known) if (!reference.deref()) this.known.delete(id);
    return [...this.known.keys()].flatMap((id) => this.get(id) ?? []);
  }

  set(id: string, value: T): void {
    this.known.set(id, new WeakRef(value));
    this.touch(id);
  }

  /** Counts as a use. Call it also when a value can no longer be let go. */
  touch(id: string): void {
    const value = this.get(id);
    if (!value) return;
    this.kept.delete(id);
    this.kept.set(id, value);
    const idle = [...this.kept].filter(([, other]) => this.canLetGo(other));
    for (const [oldest] of idle.slice(0, -KEPT_IDLE)) this.kept.delete(oldest);
  }

  delete(id: string): void {
    this.known.delete(id);
    this.kept.delete(id);
  }
}
