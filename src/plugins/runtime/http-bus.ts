// `wellspring/api/plugin/http-client.ts`: a server that the wellspring-http plugin holds for this one.
import { deferred } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { type EventBus, EventEntity } from "./events.ts";
import { notify } from "./host-link.ts";
import * as protocol from "./http-bus-protocol.ts";
import type { HttpHandler, HttpRequest, HttpResponse, ServerOptions } from "./http-types.ts";
import { reportError } from "./log.ts";
import { Outlet } from "./outlet.ts";
import { Sockets } from "./sockets.ts";

interface BusServerOptions extends ServerOptions {
  name: string;
  requestTimeoutMs?: number;
  registerTimeoutMs?: number;
  onError?(error: { code: string; message: string }): void;
}

type ServerEvent =
  | { type: "ready"; host: string; port: number; secure: boolean }
  | { type: "error"; code: string; message: string }
  | { type: "http-request"; requestId: string; request: HttpRequest }
  | { type: "http-abort"; requestId: string }
  | { type: "websocket-open"; connectionId: string; request: HttpRequest }
  | { type: "websocket-message"; connectionId: string; data: string }
  | { type: "websocket-close"; connectionId: string; code: number; reason: string };

export async function registerHttpServer(bus: EventBus, options: BusServerOptions, handler: HttpHandler) {
  const { name, host, port, tls, websocket, requestTimeoutMs, onError } = options;
  if (!protocol.isValidHttpServerName(name)) throw new Error(`${name} is not a valid name for a server.`);
  const publish = (channel: string, data: object): void => bus.publish(channel, EventEntity.create({ name, ...data }));
  const send = async (type: string, fields: object): Promise<void> =>
    publish(protocol.httpResponseChannel(name), { type, ...fields });
  const replies = new Map<string, Outlet>();
  const sockets = new Sockets();
  const ready = deferred<{ host: string; port: number; secure: boolean }>();
  let listening = false;

  function forget(requestId: string): void {
    replies.get(requestId)?.close();
    replies.delete(requestId);
  }

  async function respond(request: HttpRequest, stream: Parameters<HttpHandler>[1]): Promise<HttpResponse> {
    try {
      const response = (await handler(request, stream)) ?? {};
      const size = Buffer.byteLength(response.body ?? "", response.bodyEncoding);
      if (size <= protocol.HTTP_BUS_MAX_BODY_BYTES) return response;
      const message = `A reply of ${size} bytes is over the limit of ${protocol.HTTP_BUS_MAX_BODY_BYTES}. Stream it.`;
      onError?.({ code: "response-too-large", message });
      return { status: 502, body: message };
    } catch (error) {
      reportError(`The handler of the server ${name} failed`, error);
      return { status: 500, body: messageOf(error) };
    }
  }

  async function serve(requestId: string, request: HttpRequest): Promise<void> {
    const headSent = deferred();
    const outlet = new Outlet(headSent.promise, () => void send("http-abort", { requestId }));
    replies.set(requestId, outlet);
    const response = await respond(request, {
      write: (chunk) => outlet.push(chunk.length, () => send("http-chunk", { requestId, chunk })),
      end: () => void outlet.push(0, () => send("http-end", { requestId }).then(() => forget(requestId))),
    });
    if (!response.stream) forget(requestId);
    await send("http-response", { requestId, response });
    headSent.resolve();
  }

  function openSocket(connectionId: string, request: HttpRequest): void {
    void send(websocket ? "websocket-accept" : "websocket-reject", { connectionId });
    if (!websocket) return;
    const transport = {
      send: (data: unknown) => send("websocket-send", { connectionId, data }),
      async close(code = 1000, reason = ""): Promise<void> {
        await send("websocket-close", { connectionId, code, reason });
        sockets.closed(connectionId, code, reason);
      },
    };
    void sockets.accept(connectionId, request, transport, websocket);
  }

  const unsubscribe = bus.subscribe(protocol.httpRequestChannel(name), (entity) => {
    const event = entity.getData() as ServerEvent;
    switch (event.type) {
      case "ready":
        return ready.resolve({ host: event.host, port: event.port, secure: event.secure });
      case "error":
        return listening ? onError?.(event) : ready.reject(new Error(`${event.code}: ${event.message}`));
      case "http-request":
        return serve(event.requestId, event.request);
      case "http-abort":
        return forget(event.requestId);
      case "websocket-open":
        return openSocket(event.connectionId, event.request);
      case "websocket-message":
        return sockets.message(event.connectionId, event.data);
      case "websocket-close":
        return sockets.closed(event.connectionId, event.code, event.reason);
    }
  });

  const timer = setTimeout(
    () => ready.reject(new Error(`Nothing took the server ${name}. Install wellspring-http and list it in deps.`)),
    options.registerTimeoutMs ?? protocol.HTTP_BUS_REGISTER_TIMEOUT_MS,
  );
  publish(protocol.HTTP_BUS_REGISTER, { host, port, tls, requestTimeoutMs, websocket: Boolean(websocket) });
  try {
    const address = await ready.promise;
    listening = true;
    notify("event.publishOnExit", name, { name: protocol.HTTP_BUS_UNREGISTER, data: { name } });
    async function close(): Promise<void> {
      if (!listening) return;
      listening = false;
      unsubscribe();
      notify("event.publishOnExit", name);
      publish(protocol.HTTP_BUS_UNREGISTER, {});
    }
    return { name, ...address, close };
  } catch (error) {
    unsubscribe();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
