import { once } from "node:events";
import { createServer } from "node:http";

/** One reply: text, tool calls as `[name, arguments]`, or a function that writes the HTTP response itself. */
export type Step = string | { text?: string; calls?: [string, unknown][]; raw?: (response, body) => void };
export type Script = Step | ((body) => Step | Promise<Step>);

export const call = (name: string, args: unknown): Step => ({ calls: [[name, args]] });

export const textOf = (message): string =>
  Array.isArray(message.content) ? message.content.map((part) => part.text ?? "").join("\n") : (message.content ?? "");

/** The text of the last message of a request: the prompt or the newest tool result. */
export const lastText = (body): string => textOf(body.messages.at(-1));

export function sendChunk(response, delta, finish = null, usage = undefined) {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  const choices = [{ index: 0, delta, finish_reason: finish }];
  response.write(`data: ${JSON.stringify({ id: "scripted", model: "scripted", choices, usage })}\n\n`);
}

/**
 * An OpenAI-compatible server on loopback. Each request takes the next step given to `script`; when there is none,
 * `fallback` answers.
 */
export async function startScriptedModel() {
  const steps: Script[] = [];
  let callCount = 0;
  const server = createServer(async (request, response) => {
    if (request.method === "GET") {
      response.writeHead(200, { "content-type": "application/json" });
      return response.end(JSON.stringify({ data: [{ id: "scripted" }] }));
    }
    const bytes = Buffer.concat(await request.toArray());
    const body = JSON.parse(bytes.toString());
    model.requests.push(body);
    const next = steps.shift() ?? model.fallback;
    const given = typeof next === "function" ? await next(body) : next;
    const step = typeof given === "string" ? { text: given } : given;
    if (step.raw) return step.raw(response, body);
    for (const content of step.text?.match(/[\s\S]{1,40}/gu) ?? []) sendChunk(response, { content });
    step.calls?.forEach(([name, args], index) => {
      const fn = { name, arguments: typeof args === "string" ? args : JSON.stringify(args) };
      sendChunk(response, { tool_calls: [{ index, id: `call_${++callCount}`, type: "function", function: fn }] });
    });
    const usage = { prompt_tokens: Math.ceil(bytes.length / 4), completion_tokens: 10 };
    sendChunk(response, {}, step.calls ? "tool_calls" : "stop", usage);
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const model = {
    url,
    /** Without the `outrigger.` prefix. */
    settings: { providers: { test: { api: "openai-compatible", baseUrl: url } }, model: "test/scripted" },
    requests: [] as any[],
    fallback: "Done." as Script,
    script: (...more: Script[]) => void steps.push(...more),
    /** The tool results in the newest request. */
    results: (): string[] =>
      model.requests
        .at(-1)
        .messages.filter(({ role }) => role === "tool")
        .map(textOf),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  return model;
}
