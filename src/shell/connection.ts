import { connect, type Socket } from "node:net";
import { OutriggerError } from "../base/errors.ts";
import {
  encodeFrame,
  FrameReader,
  type HostAddress,
  type HostEvent,
  type HostMessage,
  type HostMethods,
  MAX_FRAME,
} from "../protocol/terminal-host.ts";

export type Params<M extends keyof HostMethods> = Parameters<HostMethods[M]>[0];
export type Result<M extends keyof HostMethods> = ReturnType<HostMethods[M]>;

export interface ConnectionEvents {
  event(event: HostEvent): void;
  closed(): void;
}

const hostDied = (): OutriggerError =>
  new OutriggerError("host-died", "The terminal host ended, and its processes with it. The next use starts a new one.");

/** One socket to a terminal host: requests out, replies and events in. */
export class Connection {
  private readonly pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  private seq = 0;

  static open(address: HostAddress, events: ConnectionEvents): Connection {
    const connection = new Connection(address, connect(address.socket));
    connection.listen(events);
    return connection;
  }

  private constructor(
    readonly address: HostAddress,
    private readonly socket: Socket,
  ) {}

  /** `first` gets the result before any event that follows it, which `await` would not ensure. */
  request<M extends keyof HostMethods>(
    method: M,
    params: Params<M>,
    first?: (result: Result<M>) => void,
  ): Promise<Result<M>> {
    return new Promise((resolve, reject) => {
      if (!this.socket.writable) throw hostDied();
      const seq = ++this.seq;
      const frame = encodeFrame({ seq, method, params });
      if (frame.length > MAX_FRAME) throw new OutriggerError("too-large", "That is too much for a terminal at once.");
      const answered = (result: unknown): void => {
        first?.(result as Result<M>);
        resolve(result as Result<M>);
      };
      this.pending.set(seq, { resolve: answered, reject });
      this.socket.write(frame);
    });
  }

  /** Asks without waiting to hear how it went. */
  notify<M extends keyof HostMethods>(method: M, params: Params<M>): void {
    const frame = encodeFrame({ method, params });
    if (this.socket.writable && frame.length <= MAX_FRAME) this.socket.write(frame);
  }

  close(): void {
    this.socket.destroySoon();
  }

  private listen(events: ConnectionEvents): void {
    const frames = new FrameReader(MAX_FRAME);
    // `close` follows, and is handled.
    this.socket.setEncoding("utf8").on("error", () => {});
    this.socket.on("data", (chunk: string) => {
      try {
        for (const message of frames.push(chunk) as Generator<HostMessage>) {
          if ("event" in message) events.event(message);
          else this.settle(message);
        }
      } catch (error) {
        console.error(error);
        this.socket.destroy();
      }
    });
    this.socket.on("close", () => {
      events.closed();
      for (const { reject } of this.pending.values()) reject(hostDied());
      this.pending.clear();
    });
  }

  private settle({ seq, result, error }: Exclude<HostMessage, HostEvent>): void {
    const waiting = this.pending.get(seq);
    this.pending.delete(seq);
    if (error) waiting?.reject(new OutriggerError(error.code, error.message));
    else waiting?.resolve(result);
  }
}
