/** A timeout whose clock can be stopped while the plugin waits for the host or the user. */
export class Deadline {
  private timer: NodeJS.Timeout | undefined;
  private since = 0;
  private pauses = 1;

  constructor(
    private leftMs: number,
    private readonly expire: () => void,
  ) {
    this.resume();
  }

  /** The function that this returns starts the clock again. */
  pause(): () => void {
    if (this.pauses++ === 0) {
      clearTimeout(this.timer);
      this.leftMs -= performance.now() - this.since;
    }
    return () => this.resume();
  }

  dispose(): void {
    this.pause();
  }

  private resume(): void {
    if (--this.pauses > 0) return;
    this.since = performance.now();
    // If it was our own process that stalled, the answer is already waiting to be read.
    const expireAfterReading = (): void => void setImmediate(() => this.pauses === 0 && this.expire());
    this.timer = setTimeout(expireAfterReading, Math.max(0, this.leftMs));
  }
}
