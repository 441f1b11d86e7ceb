import type { HttpRequestHead } from "../protocol/calls.ts";

export interface HttpRequest extends HttpRequestHead {
  /** Base64. */
  body: string;
}

export interface HttpResponse {
  status?: number;
  headers?: Record<string, string>;
  body?: string;
  bodyEncoding?: "utf8" | "base64";
  stream?: boolean;
}

export interface HttpStream {
  write(chunk: string): unknown;
  end(): void;
}

export type HttpHandler = (request: HttpRequest, stream: HttpStream) => HttpResponse | Promise<HttpResponse>;

export interface ServerOptions {
  host?: string;
  port?: number;
  tls?: { cert: string; key: string; ca?: string };
  websocket?(socket: PluginSocket, request: HttpRequest): unknown;
}

export interface SocketTransport {
  send(data: string | Uint8Array): unknown;
  close(code?: number, reason?: string): unknown;
}

export interface PluginSocket extends SocketTransport {
  connectionId: string;
  onMessage(listener: (data: string | Uint8Array) => unknown): void;
  onClose(listener: (code: number, reason: string) => unknown): void;
}
