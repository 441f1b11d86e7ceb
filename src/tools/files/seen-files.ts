import { hashOf } from "../../review/snapshots.ts";
import type { ToolContext } from "../tool.ts";

/** Forgetting one costs only a safeguard on a file that was read long ago. */
const MAX_ENTRIES = 10_000;

/** Which content each chat last saw of a file, so that `write` does not replace changes that the model knows nothing of. */
export class SeenFiles {
  private readonly entries = new Map<string, { hash: string; callId: string }>();

  note({ chatId, callId }: ToolContext, path: string, bytes: Buffer): void {
    const key = `${chatId}\0${path}`;
    this.entries.delete(key);
    this.entries.set(key, { hash: hashOf(bytes), callId });
    const [oldest] = this.entries.keys();
    if (oldest && this.entries.size > MAX_ENTRIES) this.entries.delete(oldest);
  }

  compare(context: ToolContext, path: string, bytes: Buffer): "unseen" | "same" | "changed" {
    const entry = this.entries.get(`${context.chatId}\0${path}`);
    if (!entry) return "unseen";
    if (entry.hash === hashOf(bytes)) return "same";
    const remembered = context
      .remembered()
      .some((event) => event.type === "tool-result" && event.callId === entry.callId);
    return remembered ? "changed" : "unseen";
  }
}
