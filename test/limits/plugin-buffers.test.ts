import { linkSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { EventBus } from "../../src/plugins/host/event-bus.ts";
import { pluginWorld } from "../plugins/host/support.ts";

const MIB = 2 ** 20;

async function started(options = {}) {
  const world = await pluginWorld(options);
  return Object.assign(world, { plugin: await world.add("demo") });
}

test("a folder of 100,000 entries is listed, and a larger one is refused", async () => {
  const { plugin } = await started();
  const path = (index: number) => join(plugin.dataDir, "many", `entry-${index}.json`);
  mkdirSync(join(plugin.dataDir, "many"), { recursive: true });
  // Links are quicker to make than files.
  for (let index = 0; index < 100_000; index++) {
    if (index % 1_000 === 0) writeFileSync(path(index), "");
    else linkSync(path(index - 1), path(index));
  }
  const count = async ({ api }) => (await api.fs.list("many")).length;
  expect(await plugin.run(count)).toBe(100_000);
  writeFileSync(path(100_000), "");
  await expect(plugin.run(count)).rejects.toThrow("has over 100000 entries");
});

test("a client may be 16 MiB behind, and is cut off at 64", async () => {
  const { plugin } = await started();
  const { port } = await plugin.run(({ api }) =>
    api.http.createServer({}, ({ url }, stream) => {
      // All in one tick, so the client has no chance to take any.
      for (let left = Number(url.slice(1)); left > 0; left--) void stream.write("x".repeat(2 ** 20));
      stream.end();
      return { stream: true };
    }),
  );
  const size = async (mib: number) => (await (await fetch(`http://127.0.0.1:${port}/${mib}`)).text()).length;
  expect(await size(16)).toBe(16 * MIB);
  await expect(size(64)).rejects.toThrow();
  await expect.poll(plugin.log).toContain("A client fell over 16 MiB behind and was cut off.");
  expect(await size(1)).toBe(MIB);
});

test("a plugin hears 126 MiB of events at once, misses some of 300 MiB, is told, and lives", async () => {
  const subscribe = vi.spyOn(EventBus.prototype, "subscribe");
  onTestFinished(() => subscribe.mockRestore());
  const { plugin } = await started();
  await plugin.run(({ host, kept }) => void host.eventBus.subscribe("news", () => kept.heard++));
  await expect.poll(() => subscribe.mock.contexts.length).toBe(1);
  const data = "x".repeat(3 * MIB);
  const heardOf = async (count: number) => {
    await plugin.run(({ kept }) => (kept.heard = 0));
    // Straight onto the bus, since one plugin may not publish this fast.
    for (let index = 0; index < count; index++) subscribe.mock.contexts[0].publish("news", data);
    return plugin.run(({ kept }) => kept.heard);
  };
  expect([await heardOf(42), plugin.log()]).toEqual([42, ""]);
  expect(await heardOf(100)).toBeLessThan(50);
  expect(plugin.log()).toBe("The plugin is too far behind with its events, and misses some.");
  expect(await heardOf(1)).toBe(1);
});

test("calls with 320 MiB between them wait for their turn, and all succeed", async () => {
  const { plugin } = await started();
  const sizes = await plugin.run(async ({ api }) => {
    const bytes = new Uint8Array(16 * 2 ** 20);
    const write = (_, index) => api.fs.writeBytes(`f${index}`, bytes).then(() => api.fs.stat(`f${index}`));
    return (await Promise.all(Array.from({ length: 20 }, write))).map(({ size }) => size);
  });
  expect(sizes).toEqual(Array(20).fill(16 * MIB));
});

test.each([
  ["exec", 32],
  ["pty", 8],
  ["tasks", 8],
])("%s keeps the newest %i finished sessions, and forgets older ones", async (kind, limit) => {
  const { plugin } = await started({ settings: { access: "danger-full-access" } });
  const finish = async ({ api: { exec, pty, capabilities }, kept, given: { kind, count } }) => {
    const [start, poll] = {
      exec: [() => exec.run({ command: "true", cwd: "." }), (id) => exec.poll(id)],
      pty: [() => pty.spawn({ file: "true", cwd: "." }), (id) => pty.poll(id)],
      tasks: [() => capabilities.startBackgroundCode({ command: "true" }), (id) => capabilities.queryTask(id)],
    }[kind];
    const stateOf = (id) =>
      poll(id).then(
        (state) => (!state ? "no session" : state.done || state.result ? "done" : "running"),
        ({ message }) => /no session/.exec(message)?.[0] ?? message,
      );
    for (kept.ids ??= []; kept.ids.length < count; ) {
      const { sessionId, taskId } = await start();
      kept.ids.push(sessionId ?? taskId);
      while ((await stateOf(kept.ids.at(-1))) === "running") await new Promise((resolve) => setTimeout(resolve, 5));
    }
    return Promise.all(kept.ids.map(stateOf));
  };
  expect(await plugin.tool(finish, { kind, count: limit })).toEqual(Array(limit).fill("done"));
  const states = await plugin.tool(finish, { kind, count: limit * 3 });
  expect(states.slice(-limit)).toEqual(Array(limit).fill("done"));
  // Room is made when a session starts, so one more is kept until then.
  expect(states.slice(0, -limit - 1)).toEqual(Array(limit * 2 - 1).fill("no session"));
});

test("executeCode gets 60 s by default and 600 s at most, and says when time ran out", async () => {
  const { plugin, app } = await started();
  // The time is kept in the terminal host, whose clock a test cannot move.
  const launch = vi.spyOn(app.terminals.processes, "launch");
  const execute = ({ api, given }) => api.capabilities.executeCode(given);
  for (const timeoutMs of [undefined, 599_000, 86_400_000]) await plugin.tool(execute, { command: "true", timeoutMs });
  expect(launch.mock.calls.map(([{ timeoutMs }]) => timeoutMs)).toEqual([60_000, 599_000, 600_000]);
  expect(await plugin.tool(execute, { command: "sleep", argv: ["300"], timeoutMs: 50 })).toMatchObject({
    timedOut: true,
  });
});

test("executeCode keeps 16 MiB of output whole, and cuts 64 MiB and says so", async () => {
  const { plugin } = await started();
  const print = async ({ api, given }) => {
    const argv = ["-c", `head -c ${given} /dev/zero | tr '\\0' x`];
    const { stdout, truncated } = await api.capabilities.executeCode({
      command: "sh",
      argv,
      outputLimitBytes: 2 ** 30,
    });
    return [stdout.length, truncated];
  };
  expect(await plugin.tool(print, 16 * MIB)).toEqual([16 * MIB, false]);
  expect(await plugin.tool(print, 64 * MIB)).toEqual([16 * MIB, true]);
});
