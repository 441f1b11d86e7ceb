import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { onTestFinished } from "vitest";
import { Emitter } from "../../src/base/emitter.ts";
import type { ModelRequest } from "../../src/models/model.ts";
import { createModels } from "../../src/models/models.ts";

/** The models part alone, on settings and secrets in memory and an empty environment. */
export function modelsWith(values: Record<string, unknown>, env: Record<string, string> = {}) {
  const changed = new Emitter();
  const secrets = new Map<string, string>();
  const settings = {
    get: (key) => values[key],
    async update(key, value) {
      values[key] = value;
      changed.fire();
    },
    onDidChange: changed.event,
  };
  const ports = {
    env,
    settings,
    secrets: {
      get: async (key) => secrets.get(key),
      store: async (key, value) => void secrets.set(key, value),
      delete: async (key) => void secrets.delete(key),
    },
  };
  const models = createModels({ ports } as never);
  const seen = { text: "", reasoning: "", retries: [], warnings: [] as string[] };
  async function ask(id: string, request: Partial<ModelRequest> = {}, signal = new AbortController().signal) {
    Object.assign(seen, { text: "", reasoning: "" });
    const model = await models.resolve(id);
    const defaults = { system: "Be brief.", tools: [], cacheKey: "chat-1", cacheMarks: [], reasoning: "default" };
    const sink = {
      delta(kind, text) {
        seen[kind] += text;
      },
      retry(attempt) {
        seen.retries.push(attempt);
        Object.assign(seen, { text: "", reasoning: "" });
      },
      warn: (text) => seen.warnings.push(text),
    };
    return model.complete({ ...defaults, messages: [user("Hi")], ...request } as ModelRequest, sink, signal);
  }
  return { models, settings, secrets, seen, ask };
}

export const user = (text: string) => ({ role: "user" as const, text });

export type Answer = (response: ServerResponse, body) => void;

export const frames = (events: unknown[]): string =>
  events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join("");

export const sse =
  (...events: unknown[]): Answer =>
  (response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end(frames(events));

export const json =
  (status: number, body: unknown, headers = {}): Answer =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));

/** A provider on loopback. Each request takes the next answer, and the last one repeats. */
export async function startProvider(...answers: Answer[]) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const body = text ? JSON.parse(text) : undefined;
    const answer = answers[Math.min(requests.length, answers.length - 1)];
    requests.push({ url: request.url, headers: request.headers, body, text });
    answer(response, body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** One provider `p` of the given API, with its context size set so that nothing but the chat is requested. */
export async function providerWith(api: string, ...answers: Answer[]) {
  const server = await startProvider(...answers);
  const providers = { p: { api, baseUrl: server.url, contextWindow: 200_000 } };
  return { ...server, ...modelsWith({ providers }) };
}
