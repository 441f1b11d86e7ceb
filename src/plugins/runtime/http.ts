// `api.http`. The host owns the listeners and connections; this is the plugin's side of each.
import { deferred } from "../../base/async.ts";
import type { HttpRequestHead } from "../protocol/calls.ts";
import { call } from "./host-link.ts";
import type { HttpHandler, ServerOptions } from "./http-types.ts";
import { reportError } from "./log.ts";
import { Outlet } from "./outlet.ts";
import { Sockets } from "./sockets.ts";

const servers = new Map<number, { handler: HttpHandler; websocket: ServerOptions["websocket"] }>();
const replies = new Map<number, Outlet>();
const sockets = new Sockets();
let lastServerId = 0;

const toBytes = (data: string | Uint8Array): Uint8Array => (data instanceof Uint8Array ? data : Buffer.from(data));
const ignore = (): void => {};

export const hasServers = (): boolean => servers.size > 0;

export async function createServer(options: ServerOptions, handler: HttpHandler) {
  if (typeof handler !== "function") throw new TypeError("createServer takes options and a handler.");
  const { host, port, tls, websocket } = options ?? {};
  const serverId = ++lastServerId;
  servers.set(serverId, { handler, websocket });
  try {
    const address = await call("http.createServer", serverId, { host, port, tls, websocket: Boolean(websocket) });
    const close = async (): Promise<void> => {
      if (servers.delete(serverId)) await call("http.closeServer", serverId);
    };
    return { serverId: String(serverId), ...address, close };
  } catch (error) {
    servers.delete(serverId);
    throw error;
  }
}

function replyStream(requestId: number, outlet: Outlet) {
  // A writer that slices text may cut a character in two. Its first half waits for the second.
  let half = "";
  function write(chunk: string | Uint8Array): Promise<boolean> {
    let whole = chunk;
    if (typeof chunk === "string") {
      const text = half + chunk;
      half = /[\uD800-\uDBFF]/.test(text.slice(-1)) ? text.slice(-1) : "";
      whole = text.slice(0, text.length - half.length);
    }
    const bytes = toBytes(whole);
    return outlet.push(bytes.length, () => call("http.write", requestId, bytes));
  }
  function end(): void {
    void outlet.push(0, () => call("http.end", requestId, false).finally(() => httpCalls.httpAbort(requestId)));
  }
  return { write, end };
}

export const httpCalls = {
  async httpRequest(serverId: number, requestId: number, head: HttpRequestHead, body: Uint8Array): Promise<void> {
    const headSent = deferred();
    // Ending fails only when the exchange is already over.
    const outlet = new Outlet(headSent.promise, () => void call("http.end", requestId, true).catch(ignore));
    replies.set(requestId, outlet);
    let streaming = false;
    try {
      const request = { ...head, body: Buffer.from(body).toString("base64") };
      const response = (await servers.get(serverId)?.handler(request, replyStream(requestId, outlet))) ?? {};
      const { status, headers, stream, bodyEncoding } = response;
      const bytes =
        bodyEncoding === "base64" ? Buffer.from(response.body ?? "", "base64") : toBytes(response.body ?? "");
      await call("http.respond", requestId, { status, headers, stream }, bytes);
      streaming = stream === true;
    } catch (error) {
      reportError(`The handler of ${head.method} ${head.url.split("?")[0]} failed`, error);
      throw error;
    } finally {
      if (!streaming) httpCalls.httpAbort(requestId);
      headSent.resolve();
    }
  },

  httpAbort(requestId: number): void {
    replies.get(requestId)?.close();
    replies.delete(requestId);
  },

  socketOpen(serverId: number, connectionId: string, head: HttpRequestHead): void {
    const closeNow = (code?: number, reason?: string) => call("http.closeSocket", connectionId, code, reason);
    // Closing fails only when the socket is already closed.
    const outlet = new Outlet(Promise.resolve(), () => void closeNow(1008, "Too far behind").catch(ignore));
    const transport = {
      send(data: string | Uint8Array): Promise<boolean> {
        const bytes = toBytes(data);
        return outlet.push(bytes.length, () => call("http.send", connectionId, bytes, typeof data !== "string"));
      },
      close: (code?: number, reason?: string) => outlet.push(0, () => closeNow(code, reason)),
    };
    void sockets.accept(connectionId, { ...head, body: "" }, transport, servers.get(serverId)?.websocket);
  },

  socketMessage(connectionId: string, data: Uint8Array, binary: boolean): void {
    sockets.message(connectionId, binary ? data : Buffer.from(data).toString());
  },

  socketClose(connectionId: string, code: number, reason: string): void {
    sockets.closed(connectionId, code, reason);
  },
};
