// The HTTP requests that a plugin is answering.
import type { IncomingMessage, ServerResponse } from "node:http";
import { codeOf, OutriggerError } from "../../../base/errors.ts";
import type { HttpRequestHead } from "../../protocol/calls.ts";
import { inMiB, PLUGIN_LIMITS, PLUGIN_TIMEOUTS_MS } from "../../protocol/limits.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import type { PluginHost } from "./host.ts";

/** Replies that slow clients have yet to take, over all of a plugin's servers. */
const MAX_UNSENT_BYTES = PLUGIN_LIMITS.backlogBytes;

export const gone = (): Error => new OutriggerError("gone", "The client has gone.");

export function headOf({ method = "GET", url = "/", headers, socket }: IncomingMessage): HttpRequestHead {
  const flat = Object.entries(headers).map(([name, value = ""]) => [name, [value].flat().join(", ")]);
  return { method, url, headers: Object.fromEntries(flat), remoteAddress: socket.remoteAddress ?? "" };
}

function answer(response: ServerResponse, status: number, text: string): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { "content-type": "text/plain; charset=utf-8", connection: "close" }).end(text);
}

/** `undefined` when it is too large. The rest is read and dropped, so that the client gets to see the refusal. */
async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= PLUGIN_LIMITS.requestBodyBytes) chunks.push(chunk);
  }
  return size > PLUGIN_LIMITS.requestBodyBytes ? undefined : Buffer.concat(chunks);
}

export class Exchanges {
  private readonly open = new Map<number, ServerResponse>();
  private lastId = 0;

  constructor(private readonly host: PluginHost) {}

  async serve(serverId: number, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { host } = this;
    // One connection can send many requests without waiting.
    if (this.open.size >= PLUGIN_LIMITS.connections) return answer(response, 503, "The plugin is busy.");
    const requestId = ++this.lastId;
    this.open.set(requestId, response);
    const forget = (): void => {
      request.socket.off("close", forget);
      if (this.open.delete(requestId) && !response.writableEnded) host.notify("httpAbort", requestId);
    };
    response.on("close", forget);
    // A reply that waits behind another on its connection hears nothing of that connection's end.
    if (!response.socket) request.socket.setMaxListeners(0).on("close", forget);
    try {
      const body = await readBody(request);
      if (!body) return answer(response, 413, `A request can have ${inMiB(PLUGIN_LIMITS.requestBodyBytes)} at most.`);
      while (host.child.backlog > PLUGIN_LIMITS.streamBufferBytes && host.child.drained()) await host.child.drained();
      const timeoutMs = PLUGIN_TIMEOUTS_MS.httpHandler;
      await host.call("httpRequest", [serverId, requestId, headOf(request), body], { timeoutMs });
    } catch (error) {
      if (response.writableEnded) return;
      if (codeOf(error) === "timeout") answer(response, 504, "The plugin did not answer in time.");
      else answer(response, 500, "The plugin failed to answer. See its log.");
    }
  }

  respond(requestId: number, head: ParamsOf<"http.respond">["head"], body: Uint8Array): void {
    const response = this.open.get(requestId);
    if (!response || response.headersSent) return;
    this.checkRoom(response);
    response.statusCode = head.status ?? 200;
    for (const [name, value] of Object.entries(head.headers ?? {})) response.setHeader(name, value);
    if (!head.stream) response.end(body);
    else if (body.length > 0) response.write(body);
    else response.flushHeaders();
  }

  /** Resolves when the client can take more. */
  write(requestId: number, chunk: Uint8Array): Promise<void> | undefined {
    const response = this.open.get(requestId);
    if (!response || response.writableEnded || response.destroyed) throw gone();
    if (response.writableNeedDrain) this.checkRoom(response);
    if (response.write(chunk)) return undefined;
    return new Promise((resolve, reject) => {
      const onClose = (): void => reject(gone());
      response.once("close", onClose).once("drain", () => {
        response.off("close", onClose);
        resolve();
      });
    });
  }

  end(requestId: number, abort: boolean): void {
    const response = this.open.get(requestId);
    if (abort) response?.destroy();
    else response?.end();
  }

  private checkRoom(response: ServerResponse): void {
    let unsent = 0;
    for (const { writableLength } of this.open.values()) unsent += writableLength;
    if (unsent <= MAX_UNSENT_BYTES) return;
    response.destroy();
    throw new OutriggerError("too-large", `Clients have left over ${inMiB(MAX_UNSENT_BYTES)} of replies unread.`);
  }
}
