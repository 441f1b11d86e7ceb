import { abortable, type Deferred, deferred } from "../../base/async.ts";
import { codeOf, messageOf, OutriggerError } from "../../base/errors.ts";
import { encodeFrameHead, type FrameLimits, FrameReader } from "./frames.ts";
import { PLUGIN_LIMITS } from "./limits.ts";

/** The host is trusted, and a code run's output alone may be 16 MiB before JSON escapes it. */
export const FROM_HOST: FrameLimits = { jsonBytes: 128 * 1024 * 1024, payloadBytes: PLUGIN_LIMITS.payloadBytes };
export const FROM_PLUGIN: FrameLimits = PLUGIN_LIMITS;

export interface Request {
  method: string;
  args: unknown[];
  /** Names the command or tool call that this request is made for. */
  context?: string;
}

export interface Incoming extends Request {
  /** The size of its frame. */
  bytes: number;
  /** False for a notification. */
  wantsReply: boolean;
}

interface Output {
  write(bytes: Uint8Array): unknown;
}

const malformed = (): Error => new OutriggerError("bad-frame", "A message is neither a call nor a reply.");

/**
 * One end of the connection between the host and a plugin: calls, replies and notifications in both directions.
 * One argument or a result may be a `Uint8Array`, which travels as the frame's payload.
 */
export class Peer {
  readonly reader: FrameReader;
  private readonly pending = new Map<number, Deferred<unknown>>();
  private lastId = 0;
  private closedBy: Error | undefined;

  constructor(
    private readonly output: Output,
    private readonly limits: { incoming: FrameLimits; outgoing: FrameLimits },
    private readonly handle: (request: Incoming) => unknown,
  ) {
    this.reader = new FrameReader(limits.incoming, (message, payload, bytes) => this.dispatch(message, payload, bytes));
  }

  /** Throws when the other side breaks the protocol. */
  receive(chunk: Buffer): void {
    if (!this.closedBy) this.reader.push(chunk);
  }

  /** After `signal` aborts, a late reply is dropped. */
  call(request: Request, signal?: AbortSignal): Promise<unknown> {
    const id = ++this.lastId;
    const reply = deferred<unknown>();
    try {
      if (this.closedBy) throw this.closedBy;
      signal?.throwIfAborted();
      this.sendRequest(request, id);
    } catch (error) {
      return Promise.reject(error);
    }
    this.pending.set(id, reply);
    return signal ? abortable(reply.promise, signal).finally(() => this.pending.delete(id)) : reply.promise;
  }

  notify(request: Request): void {
    this.sendRequest(request, undefined);
  }

  /** Rejects pending and later calls with `reason`. */
  close(reason: Error): void {
    this.closedBy = reason;
    for (const reply of this.pending.values()) reply.reject(reason);
    this.pending.clear();
  }

  private sendRequest({ method, args, context }: Request, id: number | undefined): void {
    const bytesAt = args.findIndex((arg) => arg instanceof Uint8Array);
    if (bytesAt < 0) this.send({ id, method, args, context });
    else this.send({ id, method, args: args.with(bytesAt, null), context, bytesAt }, args[bytesAt] as Uint8Array);
  }

  private send(message: object, payload?: Uint8Array): void {
    if (this.closedBy) return;
    this.output.write(encodeFrameHead(message, payload?.length ?? 0, this.limits.outgoing));
    if (payload?.length) this.output.write(payload);
  }

  private dispatch(message: unknown, payload: Buffer, bytes: number): void {
    if (this.closedBy) return;
    if (typeof message !== "object" || message === null) throw malformed();
    const { id, method, args, context, bytesAt, reply, value, error } = message as Record<string, unknown>;
    if (typeof reply === "number") {
      const waiting = this.pending.get(reply);
      this.pending.delete(reply);
      if (error === undefined) waiting?.resolve(bytesAt === undefined ? value : payload);
      else waiting?.reject(toError(error));
      return;
    }
    if (typeof method !== "string" || !Array.isArray(args)) throw malformed();
    if (id !== undefined && typeof id !== "number") throw malformed();
    if (context !== undefined && typeof context !== "string") throw malformed();
    if (bytesAt !== undefined) {
      if (typeof bytesAt !== "number" || !(bytesAt in args)) throw malformed();
      args[bytesAt] = payload;
    }
    void this.answer(id, { method, args, context, bytes, wantsReply: id !== undefined });
  }

  private async answer(reply: number | undefined, request: Incoming): Promise<void> {
    try {
      const value = await this.handle(request);
      if (reply === undefined) return;
      if (value instanceof Uint8Array) this.send({ reply, bytesAt: 0 }, value);
      else this.send({ reply, value });
    } catch (error) {
      const message = messageOf(error).slice(0, PLUGIN_LIMITS.stderrTailBytes);
      if (reply !== undefined) this.send({ reply, error: { code: codeOf(error), message } });
    }
  }
}

function toError(error: unknown): Error {
  const message = (error as { message?: unknown } | null)?.message;
  return new OutriggerError(codeOf(error) ?? "failed", typeof message === "string" ? message : "The call failed.");
}
