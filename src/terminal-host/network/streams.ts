import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { LOOPBACK, NETWORK_LIMITS } from "../../protocol/network.ts";

export const LOOPBACK_ADDRESSES = [LOOPBACK, "::1"];

/** Readies a connection for being passed on. */
export function steady(socket: Socket): Socket {
  socket.allowHalfOpen = true;
  // A broken connection also closes, which is what its users act on.
  return socket.setNoDelay().on("error", () => {});
}

/** Connects to whichever of the addresses answers. The socket is paused, so that it can be handed on unread. */
export async function dial(addresses: readonly string[], port: number): Promise<Socket> {
  const all = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  const socket = connect({
    host: "judged",
    port,
    autoSelectFamily: true,
    lookup: (_name, _options, found) => process.nextTick(found, null, all),
  });
  await once(steady(socket).pause(), "connect");
  return socket;
}

export async function listen(host: string, port: number): Promise<Server> {
  const server = createServer().listen({ host, port });
  await once(server, "listening");
  return server;
}

export const portOf = (server: Server): number => (server.address() as { port: number }).port;

/** A connection whose `serve` fails is reset, as one to a closed port would be. */
export function accept(server: Server, serve: (client: Socket) => Promise<void>): Server {
  server.maxConnections = NETWORK_LIMITS.connections;
  // Out of descriptors, it drops that one connection and listens on.
  server.on("error", () => {});
  return server.on("connection", (client) => serve(steady(client)).catch(() => reset(client)));
}

function reset(socket: Socket): void {
  if (socket.writableEnded) socket.destroySoon();
  else if (!socket.destroyed) socket.resetAndDestroy();
}

/** Joins two connections until both have ended. */
export function splice(a: Socket, b: Socket): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    if (from.destroyed) to.destroy();
    from.on("close", (failed) => (failed ? to.destroy() : to.destroySoon())).pipe(to);
  }
}

/** Waits until `socket` may have more to read. Rejects once it cannot. */
function readable(socket: Socket, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const ended = (): void => settle(new Error("the connection closed early"));
    const ready = (): void => settle();
    const settle = (error?: Error): void => {
      socket.off("readable", ready).off("end", ended).off("close", ended);
      if (error) reject(error);
      else resolve();
    };
    if (socket.destroyed || socket.readableEnded) return ended();
    socket.on("readable", ready).on("end", ended).on("close", ended);
    signal?.addEventListener("abort", ready);
  });
}

export async function readBytes(socket: Socket, count: number): Promise<Buffer> {
  while (count > 0) {
    const bytes: Buffer | null = socket.read(count);
    if (bytes?.length === count) return bytes;
    if (bytes) throw new Error("the connection closed early");
    await readable(socket);
  }
  return Buffer.alloc(0);
}

/** The first bytes, which stay to be read. Empty if `signal` aborts before any come. */
export async function peek(socket: Socket, signal?: AbortSignal): Promise<Buffer> {
  while (!signal?.aborted) {
    const bytes: Buffer | null = socket.read();
    if (bytes) {
      socket.unshift(bytes);
      return bytes;
    }
    await readable(socket, signal);
  }
  return Buffer.alloc(0);
}
