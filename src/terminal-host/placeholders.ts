import { mkdirSync, rmdirSync } from "node:fs";

/** Empty folders that exist only while a sandbox covers them, so that a command cannot create them for itself. */
export class Placeholders {
  private readonly users = new Map<string, number>();

  get paths(): string[] {
    return [...this.users.keys()];
  }

  /** Returns the function that lets go of them. */
  hold(paths: readonly string[]): () => void {
    const held = paths.filter((path) => {
      let ours = this.users.has(path);
      try {
        mkdirSync(path);
        ours = true;
      } catch {
        // It exists, or the command could not create it either.
      }
      if (ours) this.users.set(path, (this.users.get(path) ?? 0) + 1);
      return ours;
    });
    return () => {
      for (const path of held) {
        const users = (this.users.get(path) ?? 1) - 1;
        this.users.set(path, users);
        if (users > 0) continue;
        this.users.delete(path);
        removeIfEmpty(path);
      }
    };
  }
}

export function removeIfEmpty(path: string): void {
  try {
    rmdirSync(path);
  } catch {
    // The user has put something there meanwhile.
  }
}
