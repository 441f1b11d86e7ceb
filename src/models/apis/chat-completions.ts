import { type Adapter, bearer, type Endpoint, isObject, parseJson } from "../adapter.ts";
import { cutOff, failureOf } from "../failure.ts";
import { forEachLine } from "../http.ts";
import { ChatReply } from "./chat-reply.ts";
import { createChatBody } from "./chat-request.ts";

/** How long a connection may stay open after the reply, in the hope of reusing it. */
const LINGER_MS = 200;

export function createAdapter({ model, baseUrl, key, send }: Endpoint): Adapter {
  const bodyOf = createChatBody(model);
  return async (attempt) => {
    const { signal, sink } = attempt;
    const response = await send({
      url: `${baseUrl}/chat/completions`,
      headers: bearer(key),
      body: bodyOf(attempt),
      signal,
    });
    const reply = new ChatReply(sink);
    let streamed = false;
    let done = false;
    let plain = "";
    let partial = "";
    const reading = forEachLine(response.body, (line) => {
      if (line.startsWith("error:")) throw failureOf(line.slice("error:".length));
      if (!line.startsWith("data:")) {
        if (!streamed && !/^(:|event:|id:|retry:)/.test(line)) plain += line;
        return;
      }
      streamed = true;
      const data = line.slice("data:".length).trim();
      if (data === "[DONE]") {
        done = true;
        setTimeout(response.close, LINGER_MS).unref();
        return;
      }
      // An event may span lines.
      const chunk = parseJson(partial + data);
      partial = chunk === undefined ? partial + data : "";
      if (isObject(chunk)) reply.add(chunk);
    });
    await reading.catch((error: unknown) => {
      if (!done) throw error;
    });
    // A chunk that never became JSON is lost text, or lost arguments.
    if (partial) throw cutOff();
    if (streamed || !plain) return reply.finish(done);
    const whole = parseJson(plain);
    if (!isObject(whole) || !(whole.choices || whole.error)) throw failureOf(`not a model's reply: ${plain}`, 404);
    reply.add(whole);
    return reply.finish(true);
  };
}
