import { once } from "node:events";
import { request } from "node:http";
import { onTestFinished } from "vitest";
import { testApp } from "../support/fixture.ts";

export async function bridgeApp(options: any = {}) {
  const world = await testApp({ ...options, settings: { "bridge.enabled": true, ...options.settings } });
  const { url, token } = await world.app.bridge.info();
  const start = async (method, path, body, headers) => {
    const { hostname, port } = new URL(url);
    const sent = request({
      hostname,
      port,
      path,
      method,
      agent: false,
      headers: { authorization: `Bearer ${token}`, ...headers },
    });
    sent.on("error", () => {});
    sent.end(body === undefined || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    return (await once(sent, "response"))[0];
  };
  return Object.assign(world, {
    url,
    async http(method: string, path: string, body?: unknown, headers = {}) {
      const response = await start(method, path, body, headers);
      return { status: response.statusCode, ...JSON.parse(Buffer.concat(await response.toArray()).toString()) };
    },
    /** An SSE client. `frames` grows as they come; `onFrame` may `close` it between any two. */
    async listen(id: string, lastEventId?: number, onFrame = (_frame, _close) => {}) {
      const headers = lastEventId === undefined ? {} : { "last-event-id": String(lastEventId) };
      const response = await start("GET", `/v1/sessions/${id}/events`, undefined, headers);
      const frames: any[] = [];
      const close = () => void response.destroy();
      let rest = "";
      response.setEncoding("utf8").on("error", () => {});
      response.on("data", (text) => {
        const blocks = (rest + text).split("\n\n");
        rest = blocks.pop()!;
        for (const block of blocks) {
          if (response.destroyed) return;
          const field = (name) => new RegExp(`^${name}: ([^\\n]*)`, "m").exec(block)?.[1];
          const frame = { type: field("event") ?? block, id: field("id"), data: JSON.parse(field("data") ?? "null") };
          frames.push(frame);
          onFrame(frame, close);
        }
      });
      onTestFinished(close);
      return { frames, response, closed: new Promise((resolve) => response.on("close", resolve)) };
    },
  });
}
