import { hashOf } from "../../review/blobs.ts";
import type { ToolContext } from "../tool.ts";

/** Forgetting one costs only a safeguard on a file that was read long ago. */
const MAX_ENTRIES = 10_000;

/** Which content each chat last saw of a file, so that `write` does not replace changes that the model knows nothing of. */
export class SeenFiles {
  private readonly entries = new Map<string, { hash: string; callId: string }>();

  async note({ chatId, callId }: ToolContext, path: string, bytes: Buffer): Promise<void> {
    const hash = await hashOf(bytes);
    const key = `${chatId}\0${path}`;
    this.entries.delete(key);
    this.entries.set(key, { hash, callId });
    const [oldest] = this.entries.keys();
    if (oldest && this.entries.size > MAX_ENTRIES) this.entries.delete(oldest);
  }

  async compare(context: ToolContext, path: string, bytes: Buffer): Promise<"unseen" | "same" | "changed"> {
    const entry = this.entries.get(`${context.chatId}\0${path}`);
    if (!entry) return "unseen";
    if (entry.hash === (await hashOf(bytes))) return "same";
    const remembered = context
      .remembered()
      .some((event) => event.type === "tool-result" && event.callId === entry.callId);
    return remembered ? "changed" : "unseen";
  }
}
