import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { ErrorCode } from "../base/error-code.ts";
import { codeOf, messageOf, OutriggerError } from "../base/errors.ts";
import { validate } from "../protocol/validate.ts";
import type { ChatServices } from "./chat-feed.ts";
import { type Call, ROUTES, type Route } from "./routes.ts";

export const MAX_BODY_BYTES = 1024 * 1024;
/** Of a body that is too large, this much is read and dropped, so that its sender gets to see the refusal. */
const MAX_DISCARDED_BYTES = 64 * MAX_BODY_BYTES;
export const MAX_CONNECTIONS = 256;
const STATUS_OF: Partial<Record<ErrorCode, number>> = {
  unauthorized: 401,
  "unknown-source": 404,
  "not-found": 404,
  "empty-prompt": 400,
  "bad-request": 400,
  "chat-busy": 409,
  "too-large": 413,
};

export interface BridgeServer {
  url: string;
  token: string;
  close(): void;
}

const hashOf = (text: string): Buffer => createHash("sha256").update(text).digest();

/** A web page can reach loopback, by its own origin or by rebinding its name, so both headers are checked too. */
function authorize({ headers, socket }: IncomingMessage, token: string): void {
  const hosts = ["127.0.0.1", "localhost"].map((host) => `${host}:${socket.localPort}`);
  if (!hosts.includes(headers.host?.toLowerCase() ?? ""))
    throw new OutriggerError("unauthorized", "The Host header is not this bridge's address.");
  if (headers.origin !== undefined && !hosts.some((host) => headers.origin === `http://${host}`)) {
    throw new OutriggerError("unauthorized", "Requests from other origins are refused.");
  }
  const given = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1] ?? "";
  if (!timingSafeEqual(hashOf(given), hashOf(token))) {
    throw new OutriggerError(
      "unauthorized",
      "Send the token of outrigger.bridge.info as Authorization: Bearer <token>.",
    );
  }
}

function readBody(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = (): void => reject(new OutriggerError("too-large", "The body is over 1 MiB."));
    if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) refuse();
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else if (size <= MAX_DISCARDED_BYTES) refuse();
      else request.destroy();
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", reject);
  });
}

function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw new OutriggerError("bad-request", `The body is not UTF-8 JSON: ${messageOf(error)}`);
  }
}

function findRoute(method: string | undefined, path: string): { route: Route; params: [string, string] } {
  for (const route of ROUTES) {
    const match = route.method === method && new RegExp(`^${route.path.replace(/:\w+/g, "([^/]+)")}$`).exec(path);
    if (match) return { route, params: [match[1] ?? "", match[2] ?? ""] };
  }
  throw new OutriggerError("not-found", `There is no route ${method} ${path}.`);
}

function reply(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, {
    "content-type": "application/json",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
  });
  response.end(JSON.stringify(body));
}

async function serve(call: Omit<Call, "params" | "query" | "body">, token: string): Promise<void> {
  const { request, response } = call;
  let failure: ErrorCode = "internal";
  try {
    authorize(request, token);
    const [path = "", query] = (request.url ?? "").split("?", 2);
    const { route, params } = findRoute(request.method, path);
    failure = route.failure ?? failure;
    const bytes = await readBody(request);
    const result = await route.handle({
      ...call,
      params,
      query: new URLSearchParams(query),
      body: (schema) => validate(schema, parseJson(bytes), "Wrong body"),
    });
    if (result) reply(response, route.status ?? 200, result);
  } catch (error) {
    const code = codeOf(error) ?? failure;
    const status = STATUS_OF[code];
    if (response.headersSent) response.destroy();
    else reply(response, status ?? 500, { error: { code: status ? code : failure, message: messageOf(error) } });
  }
}

/** Listens on a free loopback port, with a token that lasts as long as the server. */
export async function startBridgeServer(services: ChatServices): Promise<BridgeServer> {
  const token = randomBytes(32).toString("base64url");
  const instances = new Map<string, string>();
  const server = createServer((request, response) => void serve({ ...services, instances, request, response }, token));
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
