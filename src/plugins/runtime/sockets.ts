import type { HttpRequest, ServerOptions, SocketTransport } from "./http-types.ts";
import { guarded, reportError } from "./log.ts";

interface Listeners {
  message: ((data: string | Uint8Array) => unknown)[];
  close: ((code: number, reason: string) => unknown)[];
}

/** The open WebSockets of a plugin, whether the host or another plugin carries them. */
export class Sockets {
  private readonly open = new Map<string, Listeners>();

  async accept(
    connectionId: string,
    request: HttpRequest,
    transport: SocketTransport,
    handler: ServerOptions["websocket"],
  ): Promise<void> {
    const listeners: Listeners = { message: [], close: [] };
    this.open.set(connectionId, listeners);
    try {
      await handler?.(
        {
          ...transport,
          connectionId,
          onMessage: (listener) => void listeners.message.push(listener),
          onClose: (listener) => void listeners.close.push(listener),
        },
        request,
      );
    } catch (error) {
      reportError("The WebSocket handler failed", error);
      transport.close(1011, "The handler failed");
    }
  }

  message(connectionId: string, data: string | Uint8Array): void {
    for (const listener of this.open.get(connectionId)?.message ?? []) {
      void guarded("A WebSocket listener failed", () => listener(data));
    }
  }

  closed(connectionId: string, code: number, reason: string): void {
    const listeners = this.open.get(connectionId);
    this.open.delete(connectionId);
    for (const listener of listeners?.close ?? []) {
      void guarded("A WebSocket listener failed", () => listener(code, reason));
    }
  }
}
