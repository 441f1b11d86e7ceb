// The WebSockets of a plugin's servers.
import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import { PLUGIN_LIMITS } from "../../protocol/limits.ts";
import type { PluginHost } from "./host.ts";
import { gone, headOf } from "./http-exchanges.ts";

const GOING_AWAY = 1001;

export class WebSockets {
  private readonly open = new Map<string, { serverId: number; socket: WebSocket }>();

  constructor(private readonly host: PluginHost) {}

  /** The listener for a server's `upgrade` event. */
  async acceptor(serverId: number): Promise<(request: IncomingMessage, stream: Duplex, head: Buffer) => void> {
    const { WebSocketServer } = await import("ws");
    const maxPayload = PLUGIN_LIMITS.requestBodyBytes;
    const server = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload });
    return (request, stream, head) =>
      server.handleUpgrade(request, stream, head, (socket) => this.accept(serverId, socket, request));
  }

  /** Resolves once the message is written, so that the plugin goes at its client's pace. */
  send(connectionId: string, data: Uint8Array, binary: boolean): Promise<void> {
    const socket = this.open.get(connectionId)?.socket;
    if (!socket) throw gone();
    return new Promise((resolve, reject) =>
      socket.send(data, { binary }, (error) => (error ? reject(gone()) : resolve())),
    );
  }

  close(connectionId: string, code = 1000, reason = ""): void {
    const socket = this.open.get(connectionId)?.socket;
    try {
      socket?.close(code, reason);
    } catch (error) {
      // A wrong code or too long a reason leaves it half closed.
      socket?.terminate();
      throw error;
    }
  }

  closeAll(serverId: number): void {
    for (const entry of this.open.values()) if (entry.serverId === serverId) entry.socket.close(GOING_AWAY);
  }

  private accept(serverId: number, socket: WebSocket, request: IncomingMessage): void {
    const { host } = this;
    const connectionId = randomUUID();
    this.open.set(connectionId, { serverId, socket });
    host.notify("socketOpen", serverId, connectionId, headOf(request));
    socket.on("message", (data, binary) => {
      host.notify("socketMessage", connectionId, data as Buffer, binary);
      const drained = socket.isPaused ? undefined : host.child.drained();
      if (!drained) return;
      socket.pause();
      void drained.then(() => socket.resume());
    });
    // A `close` with the matching code follows.
    socket.on("error", () => {});
    socket.on("close", (code, reason) => {
      this.open.delete(connectionId);
      host.notify("socketClose", connectionId, code, reason.toString());
    });
  }
}
