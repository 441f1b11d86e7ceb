export interface Disposable {
  dispose(): void;
}

/** Owns resources and frees them, newest first. What is added after disposal is freed at once. */
export class DisposableStore implements Disposable {
  private readonly items = new Set<Disposable>();
  private disposed = false;

  add<T extends Disposable>(item: T): T {
    if (this.disposed) item.dispose();
    else this.items.add(item);
    return item;
  }

  /** Forgets a resource that has ended by itself. */
  release(item: Disposable): void {
    this.items.delete(item);
  }

  dispose(): void {
    this.disposed = true;
    const items = [...this.items].reverse();
    this.items.clear();
    for (const item of items) item.dispose();
  }
}
