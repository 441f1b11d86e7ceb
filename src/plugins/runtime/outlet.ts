import { inMiB, PLUGIN_LIMITS } from "../protocol/limits.ts";
import { write } from "./log.ts";

/**
 * What a plugin sends to one client, in order and one piece at a time. So a slow client holds one of the plugin's open
 * calls, and a writer that awaits `push` goes at the client's pace.
 */
export class Outlet {
  private last: Promise<unknown>;
  private queuedBytes = 0;
  private closed = false;
  private started = false;

  /** Nothing is sent before `ready` resolves. `cut` drops a client that has fallen too far behind. */
  constructor(
    ready: Promise<unknown>,
    private readonly cut: () => void,
  ) {
    this.last = ready.then(() => {
      this.started = true;
    });
  }

  /** Never rejects, since Wellspring's plugins do not await it. False when the client has gone. */
  push(bytes: number, send: () => Promise<unknown>): Promise<boolean> {
    if (!this.closed && this.queuedBytes > PLUGIN_LIMITS.streamBufferBytes) {
      write(
        "warn",
        `A client fell over ${inMiB(PLUGIN_LIMITS.streamBufferBytes)} behind and was cut off. Await each write.`,
      );
      this.close();
      this.cut();
    }
    if (this.closed) return Promise.resolve(false);
    this.queuedBytes += bytes;
    const sent = this.last
      .then(() => this.closed || send())
      .catch(() => this.close())
      .then(() => {
        this.queuedBytes -= bytes;
        return !this.closed;
      });
    this.last = sent;
    // A handler that awaits a write before it returns would wait for itself.
    return this.started || this.queuedBytes > PLUGIN_LIMITS.streamBufferBytes / 2 ? sent : Promise.resolve(true);
  }

  close(): void {
    this.closed = true;
  }
}
