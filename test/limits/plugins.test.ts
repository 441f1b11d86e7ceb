import { once } from "node:events";
import { existsSync, readFileSync, statSync, truncateSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { AuditLog } from "../../src/plugins/host/audit.ts";
import { loopbackServer, pluginWorld } from "../plugins/host/support.ts";
import { scratchFolder } from "../plugins/install/support.ts";
import { eventsOf, heldStep } from "../support/fixture.ts";
import { call } from "../support/scripted-model.ts";

const MIB = 2 ** 20;

/** `kept.many` makes calls at once, and gives their values and each distinct error. */
const body = `kept.many = async (length, start) => {
  const all = await Promise.allSettled(Array.from({ length }, start));
  const errors = new Set(all.flatMap(({ reason }) => reason?.message ?? []));
  return { values: all.filter(({ reason }) => !reason).map(({ value }) => value), errors: [...errors] };
};`;

async function started(options = {}) {
  const world = await pluginWorld(options);
  return Object.assign(world, { plugin: await world.add("demo", { body }) });
}

test("of 300 servers 16 listen, and closing one makes room", async () => {
  const { plugin } = await started();
  const outcome = await plugin.run(async ({ api, kept }) => {
    const create = () => api.http.createServer({}, () => ({ body: "here" }));
    const { values, errors } = await kept.many(300, create);
    await values[0].close();
    return { count: values.length, errors, port: (await create()).port };
  });
  expect(outcome).toMatchObject({ count: 16, errors: ["A plugin can have 16 servers at most."] });
  expect(await (await fetch(`http://127.0.0.1:${outcome.port}`)).text()).toBe("here");
});

test("200 connections are served, further ones are closed, and ending one makes room", async () => {
  const { plugin } = await started();
  const { port } = await plugin.run(({ api }) => api.http.createServer({}, () => ({ stream: true })));
  const open = () => {
    const socket = connect(port, "127.0.0.1").on("error", () => {});
    onTestFinished(() => void socket.destroy());
    socket.write("GET / HTTP/1.1\r\nhost: localhost\r\n\r\n");
    const outcome = new Promise((resolve) => {
      socket.once("data", (data) => resolve(String(data).split("\r")[0])).once("close", () => resolve("closed"));
    });
    return { socket, outcome };
  };
  const outcomes = (clients) => Promise.all(clients.map(({ outcome }) => outcome));
  const served = Array.from({ length: 200 }, open);
  expect(new Set(await outcomes(served))).toEqual(new Set(["HTTP/1.1 200 OK"]));
  expect(new Set(await outcomes(Array.from({ length: 400 }, open)))).toEqual(new Set(["closed"]));
  await once(served[0].socket.destroy(), "close");
  await expect.poll(() => open().outcome).toBe("HTTP/1.1 200 OK");
});

test("of 300 programs 32 run, and stopping one makes room", async () => {
  const { plugin } = await started({ settings: { "terminal.maxLive": 64 } });
  const run = ({ api, kept, given }) => kept.many(given, () => api.exec.run({ command: "sleep 100", cwd: "." }));
  const { values, errors } = await plugin.run(run, 300);
  expect([values.length, errors]).toEqual([32, ["A plugin can have 32 programs running at most."]]);
  await plugin.run(({ api, given }) => api.exec.stop(given), values[0].sessionId);
  await expect.poll(async () => (await plugin.run(run, 1)).errors).toEqual([]);
});

test("of 100 chats 4 run, the others leave nothing behind, and a finished one makes room", async () => {
  const { plugin, model, app } = await started();
  const held = heldStep();
  model.fallback = held.step;
  const chats = ({ api, kept, given }) =>
    kept.many(given, () =>
      api.agent.chat({ message: "Go" }).catch((error) => {
        api.logger.info("refused");
        throw error;
      }),
    );
  const outcome = plugin.run(chats, 100);
  await expect.poll(() => [model.requests.length, plugin.log().match(/refused/g)?.length]).toEqual([4, 96]);
  held.release("Done.");
  const { values, errors } = await outcome;
  expect([values.length, errors]).toEqual([4, ["A plugin can have 4 chats running at most."]]);
  expect((await app.chats.list()).filter(({ id }) => id.startsWith("plugin-"))).toHaveLength(4);
  expect((await plugin.run(chats, 1)).values).toMatchObject([{ reply: "Done." }]);
});

test("a plugin catches up with 248 MiB of unread messages, and is ended for more than 256", async () => {
  const { plugin } = await started();
  const text = "x".repeat(8 * MIB);
  // All are sent in one tick, so the plugin has no chance to read any.
  const burst = (length) => Promise.all(Array.from({ length }, () => plugin.run(`() => 1 /*${text}*/`)));
  expect(await burst(31)).toHaveLength(31);
  await expect(burst(48)).rejects.toThrow("it left over 256 MiB of messages unread");
  await expect.poll(() => plugin.run(() => "back")).toBe("back");
});

test.each([
  ["an approval is denied", 120_000, call("write", { path: "a.txt", content: "a" }), "approval", "approval-result"],
  [
    "a question is skipped",
    300_000,
    call("ask_user", { question: "Which?", options: ["a", "b"] }),
    "question",
    "answer",
  ],
])("%s after %i ms without an answer, and the turn goes on", async (_name, waitMs, step, asked, settled) => {
  const { plugin, model, app, workspace } = await started({ settings: { access: "read-only" } });
  const held = heldStep();
  model.script(held.step, "Went on.");
  const turn = plugin.run(({ api }) =>
    api.agent.stream({ message: "Go" }, ({ type, sessionId }) => type === "session" && api.logger.info(sessionId)),
  );
  await held.arrived;
  await expect.poll(plugin.log).toMatch(/^plugin-/);
  const chat = app.chats.find(plugin.log());
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  held.release(step);
  await new Promise((resolve) => chat.onEvent(({ type }) => type === asked && resolve(type)));
  await vi.advanceTimersByTimeAsync(waitMs - 1);
  expect(eventsOf(chat, settled)).toEqual([]);
  await vi.advanceTimersByTimeAsync(1);
  expect(eventsOf(chat, settled)).toHaveLength(1);
  vi.useRealTimers();
  expect((await turn).reply).toBe("Went on.");
  expect(existsSync(join(workspace, "a.txt"))).toBe(false);
});

test("an audit log past 4 MiB starts a new file, and keeps the one before", async () => {
  const file = join(scratchFolder({ "audit.jsonl": "" }), "audit.jsonl");
  const audit = new AuditLog(file, expect.unreachable);
  const recordAt = (size: number) => {
    truncateSync(file, size);
    audit.record("exec.run", "allowed");
    return audit.flush();
  };
  await recordAt(4 * MIB - 1);
  expect(existsSync(`${file}.1`)).toBe(false);
  for (const size of [4 * MIB + 1, 40 * MIB]) {
    await recordAt(size);
    expect(statSync(`${file}.1`).size).toBe(size);
    expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject({ method: "exec.run" });
  }
});

test.each([
  ["commands", 200, 'api.registerCommand({ name: "c" + i, summary: "", run() {} })'],
  ["tools", 100, 'api.registerAgentTool({ name: "t" + i, introduction: { content: "A tool" }, call() {} })'],
])("a plugin starts with all the %s that it may have, and not with ten times as many", async (what, limit, add) => {
  const world = await pluginWorld();
  // Each test plugin has one of each already.
  const having = (count) => ({ body: `for (let i = 1; i < ${count}; i++) ${add};` });
  await expect(world.add("over", having(limit * 10))).rejects.toThrow(new RegExp(`${what}.*${limit}`, "is"));
  expect((await world.add("full", having(limit))).state().status).toBe("running");
});

test("1,024 subscriptions are taken, and the log names the limit for more", async () => {
  const { plugin } = await started();
  const subscribe = ({ host, given: [from, to] }) => {
    for (let index = from; index < to; index++) host.eventBus.subscribe(`event-${index}`, () => {});
  };
  await plugin.run(subscribe, [0, 1024]);
  await plugin.run(() => {});
  expect(plugin.log()).toBe("");
  await plugin.run(subscribe, [1024, 5000]);
  await expect.poll(plugin.log).toContain("A plugin can have 1024 subscriptions at most.");
  expect(await plugin.run(() => "alive")).toBe("alive");
});

test("a hook adds 260,000 characters to a prompt, and 3,000,000 are dropped and reported", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo", {
    body: 'host.onMessage(({ prompt }) => prompt.push("x".repeat(kept.size)));',
  });
  const added = async (size) => {
    await plugin.run(({ kept, given }) => (kept.size = given), size);
    return (await world.supervisor.hooks.fire("onMessage", { sessionId: world.chat.id, prompt: [] })).join("").length;
  };
  expect([await added(260_000), await added(3_000_000)]).toEqual([260_000, 0]);
  expect(world.notifications).toEqual([expect.stringContaining("Over 262144 characters")]);
});

test("a plugin opens 200 files, and gets EMFILE before 256", async () => {
  const { plugin } = await started();
  const open = ({ given: { path, length } }) => {
    const fs = process.getBuiltinModule("fs");
    for (const descriptor of Array.from({ length }, () => fs.openSync(path))) fs.closeSync(descriptor);
  };
  await plugin.run(open, { path: plugin.entry, length: 200 });
  await expect(plugin.run(open, { path: plugin.entry, length: 256 })).rejects.toMatchObject({ code: "EMFILE" });
});

test("a WebSocket message of 4 MiB arrives, and one of 16 MiB closes the socket with 1009", async () => {
  const { plugin } = await started();
  const { port } = await plugin.run(({ api }) => {
    const websocket = (socket) => socket.onMessage((data) => socket.send(String(data.length)));
    return api.http.createServer({ websocket }, () => ({}));
  });
  const socket = new WebSocket(`ws://127.0.0.1:${port}`);
  onTestFinished(() => socket.terminate());
  await once(socket, "open");
  socket.send(Buffer.alloc(4 * MIB));
  expect(String((await once(socket, "message"))[0])).toBe(String(4 * MIB));
  socket.send(Buffer.alloc(16 * MIB));
  expect((await once(socket, "close"))[0]).toBe(1009);
});

test("a fetched page of 4 MiB is whole, and one of 40 MiB is cut and says so", async () => {
  const site = await loopbackServer(({ url }, response) => {
    response.writeHead(200, { "content-type": "text/plain" }).end(Buffer.alloc(Number(url?.slice(1)) * MIB, "x"));
  });
  const { plugin } = await started({ settings: { "plugins.privateHosts": [site.host] } });
  const read = async ({ api, given }) => {
    const [text, note = ""] = (await api.capabilities.webFetch(given)).content.split("\n");
    return [text.length, note];
  };
  expect(await plugin.run(read, `${site.url}/4`)).toEqual([4 * MIB, ""]);
  expect(await plugin.run(read, `${site.url}/40`)).toEqual([4 * MIB, "[The rest of the page was cut.]"]);
});
