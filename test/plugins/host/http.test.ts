import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { get as getSecure } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { pluginWorld } from "./support.ts";

async function connect(port: number) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/path`);
  onTestFinished(() => socket.terminate());
  await once(socket, "open");
  return socket;
}

test("a server gets requests and sends replies, with bytes whole and failures kept private", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const { host, port } = await plugin.run(({ api }) =>
    api.http.createServer({}, ({ method, url, headers, body }) => {
      if (url === "/throw") throw new Error("private detail");
      if (url === "/header") return { headers: { "x-name": "a\r\nx-other: b" } };
      return {
        status: 201,
        headers: { "x-seen": `${method} ${url} ${headers["x-in"]}` },
        body,
        bodyEncoding: "base64",
      };
    }),
  );
  const url = `http://${host}:${port}`;
  const body = randomBytes(3 * 2 ** 20);
  const echo = await fetch(`${url}/a?b`, { method: "PUT", headers: { "x-in": "1" }, body });
  expect([host, echo.status, echo.headers.get("x-seen")]).toEqual(["127.0.0.1", 201, "PUT /a?b 1"]);
  expect(body.equals(Buffer.from(await echo.arrayBuffer()))).toBe(true);
  expect((await fetch(url, { method: "POST", body: Buffer.alloc(4 * 2 ** 20 + 1) })).status).toBe(413);
  const failed = await fetch(`${url}/throw`);
  expect([failed.status, await failed.text()]).toEqual([500, "The plugin failed to answer. See its log."]);
  expect(plugin.log()).toContain("private detail");
  expect((await fetch(`${url}/header`)).status).toBe(500);
  await expect(
    plugin.run(({ api, given }) => api.http.createServer({ port: given }, () => ({})), port),
  ).rejects.toThrow("EADDRINUSE");
});

test("a server listens beyond loopback only where the user allows", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const listen = (host) => plugin.run(({ api, given }) => api.http.createServer({ host: given }, () => ({})), host);
  for (const host of ["0.0.0.0", "::", ""]) await expect(listen(host)).rejects.toThrow("outrigger.plugins.listenHosts");
  expect(await listen("localhost")).toMatchObject({ host: "127.0.0.1" });
  // Short for 127.0.0.1: it passes only by the setting, and still opens nothing to other machines.
  await expect(listen("127.1")).rejects.toThrow("listenHosts");
  await world.ports.settings.update("plugins.listenHosts", ["127.1"]);
  expect(await listen("127.1")).toMatchObject({ host: "127.1" });
});

test("a streamed reply keeps split characters whole and goes at its client's pace", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const { port } = await plugin.run(({ api, kept }) =>
    api.http.createServer({}, async ({ url }, stream) => {
      if (url === "/split") {
        for (const half of "a😀b".split("")) await stream.write(half);
        stream.end();
      } else {
        void (async () => {
          for (kept.sent = 0; await stream.write("x".repeat(2 ** 20)); ) kept.sent++;
          kept.gone = true;
        })();
      }
      return { stream: true };
    }),
  );
  expect(await (await fetch(`http://127.0.0.1:${port}/split`)).text()).toBe("a😀b");

  const [response] = await once(get(`http://127.0.0.1:${port}/endless`), "response");
  const sent = () => plugin.run(({ kept }) => new Promise((resolve) => setTimeout(() => resolve(kept.sent), 100)));
  await expect.poll(async () => new Set([await sent(), await sent()]).size).toBe(1);
  const stalledAt = await sent();
  expect(stalledAt).toBeLessThan(40);
  response.resume();
  await expect.poll(sent).toBeGreaterThan(stalledAt + 5);
  response.destroy();
  await expect.poll(() => plugin.run(({ kept }) => kept.gone)).toBe(true);
});

test("a server speaks TLS", async () => {
  const world = await pluginWorld();
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(world.base, name));
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject], {
    stdio: "ignore",
  });
  const tls = { key: readFileSync(key, "utf8"), cert: readFileSync(cert, "utf8") };
  const plugin = await world.add("demo");
  const { port } = await plugin.run(
    ({ api, given }) => api.http.createServer({ tls: given }, () => ({ body: "secure" })),
    tls,
  );
  const [response] = await once(getSecure(`https://127.0.0.1:${port}`, { ca: tls.cert }), "response");
  expect(String(Buffer.concat(await response.toArray()))).toBe("secure");
});

test("WebSockets carry text and bytes, and closing one server leaves the other's open", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const ports = await plugin.run(async ({ api, kept }) => {
    const websocket = (socket, { url }) => {
      socket.onMessage((data) => (data === "bye" ? socket.close(4000, url) : socket.send(data)));
      socket.onClose((code) => api.logger.info(`closed ${code}`));
    };
    kept.servers = [
      await api.http.createServer({ websocket }, () => ({})),
      await api.http.createServer({ websocket }, () => ({})),
    ];
    return kept.servers.map(({ port }) => port);
  });
  const [first, second] = await Promise.all(ports.map(connect));
  const closed = once(first, "close");
  await plugin.run(({ kept }) => kept.servers[0].close());
  expect((await closed)[0]).toBe(1001);

  second.send("日本語");
  expect(await once(second, "message")).toEqual([Buffer.from("日本語"), false]);
  second.send(Buffer.from([0, 255]));
  expect(await once(second, "message")).toEqual([Buffer.from([0, 255]), true]);
  second.send("bye");
  expect(await once(second, "close")).toEqual([4000, Buffer.from("/path")]);
  await expect.poll(() => plugin.log()).toContain("closed 4000");
});

test("events cross between plugins as JSON, to those that listen", async () => {
  const world = await pluginWorld();
  const body = `kept.heard = []; const hear = (event) => kept.heard.push(event.getData());
    kept.leave = host.eventBus.subscribe("news", hear); host.eventBus.once("first", hear);`;
  const listener = await world.add("listener", { body });
  const sender = await world.add("sender");
  const publish = (...events) =>
    sender.run(
      ({ host, given }) => given.map(([name, data]) => host.eventBus.publish(name, host.EventEntity.create(data))),
      events,
    );
  await publish(["news", { n: 1 }], ["first", null], ["first", "again"], ["other", 2]);
  await listener.run(({ kept }) => kept.leave());
  await publish(["news", 3]);
  expect(await listener.run(({ kept }) => kept.heard)).toEqual([{ n: 1 }, null]);
});

test("registerHttpServer speaks Wellspring's protocol, and gives its server back when the plugin crashes", async () => {
  const world = await pluginWorld();
  const body = `kept.heard = []; const { eventBus: bus, EventEntity } = host;
    const tell = (event) => bus.publish("wellspring-http:request:site", EventEntity.create(event));
    bus.subscribe("wellspring-http:register", () => {
      tell({ type: "ready", host: "127.0.0.1", port: 1, secure: false });
      tell({ type: "http-request", requestId: "r1", request: { url: "/hello" } });
    });
    for (const name of ["response:site", "unregister"]) bus.subscribe("wellspring-http:" + name, (event) => kept.heard.push(event.getData()));`;
  const broker = await world.add("broker", { body });
  const plugin = await world.add("demo", {
    permissions: ["event"],
    body: 'kept.client = await import("wellspring/api/plugin/http-client.ts");',
  });
  const server = await plugin.run(({ kept, host }) =>
    kept.client.registerHttpServer(host.eventBus, { name: "site" }, ({ url }) => ({ body: url })),
  );
  expect(server).toEqual({ name: "site", host: "127.0.0.1", port: 1, secure: false });
  await expect(plugin.run(() => new Promise(() => setTimeout(process.exit, 50)))).rejects.toThrow("crashed");
  await expect
    .poll(() => broker.run(({ kept }) => kept.heard))
    .toEqual([
      { name: "site", type: "http-response", requestId: "r1", response: { body: "/hello" } },
      { name: "site" },
    ]);
});
