import { Emitter } from "../base/emitter.ts";
import { tail } from "../base/text.ts";
import type { ChatEvent, LiveUpdate } from "../protocol/events.ts";

/** A view shows the last screenful of a running command; the terminal has the rest. */
const MAX_LIVE_OUTPUT_CHARS = 4_000;

type Progress = LiveUpdate & { type: "progress" };

/** What is in flight in one chat: the reply being streamed and the calls that run. */
export class Live {
  private readonly updated = new Emitter<LiveUpdate>();
  readonly onUpdate = this.updated.event;
  private reply = { reasoning: "", text: "" };
  private readonly calls = new Map<string, Progress>();

  get text(): string {
    return this.reply.text;
  }

  outputOf(callId: string): string | undefined {
    return this.calls.get(callId)?.output;
  }

  update(update: LiveUpdate): void {
    if (update.type === "progress") {
      const known = this.calls.get(update.callId);
      const output = update.output === undefined ? known?.output : tail(update.output, MAX_LIVE_OUTPUT_CHARS);
      const merged = { ...update, output, processId: update.processId ?? known?.processId };
      this.calls.set(update.callId, merged);
      this.updated.fire(merged);
      return;
    }
    if (update.type === "delta") this.reply[update.kind] += update.text;
    else this.reply = { reasoning: "", text: "" };
    this.updated.fire(update);
  }

  /** Forgets what the log now holds. */
  settle(event: ChatEvent): void {
    if (event.type === "assistant" || event.type === "turn-end") this.reply = { reasoning: "", text: "" };
    if (event.type === "tool-result") this.calls.delete(event.callId);
    if (event.type === "turn-end") this.calls.clear();
  }

  /** The updates that bring a newcomer to the present. */
  replay(): LiveUpdate[] {
    const kinds = (["reasoning", "text"] as const).filter((kind) => this.reply[kind] !== "");
    const deltas = kinds.map((kind) => ({ type: "delta" as const, kind, text: this.reply[kind] }));
    return [{ type: "reset" }, ...deltas, ...this.calls.values()];
  }
}
