import { expect, test } from "vitest";
import { descendantsOf, isAlive, pluginWorld } from "./support.ts";

test("a crash rejects pending calls with the end of stderr, frees the server, and restarts the plugin", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const port = await plugin.run(async ({ api }) => (await api.http.createServer({}, () => ({}))).port);
  const pids = descendantsOf(plugin.state().pid!);
  const waiting = plugin.run(() => new Promise(() => {})).catch((error) => error);
  const crash = await plugin
    .run(() => new Promise(() => process.stderr.write(`first ${"x".repeat(100_000)} last`, () => process.exit(7))))
    .catch((error) => error);
  expect(crash.message).toMatch(/^The plugin demo crashed \(exit code 7\)\.\nx+ last$/);
  expect(crash.message.split("\n")[1]).toHaveLength(64 * 1024);
  expect((await waiting).message).toBe(crash.message);
  expect(await plugin.run(() => "back")).toBe("back");
  await expect(fetch(`http://127.0.0.1:${port}`)).rejects.toThrow();
  expect(pids.filter(isAlive)).toEqual([]);
  expect(world.notifications).toEqual([expect.stringContaining("It is being restarted")]);
});

test("a plugin that keeps crashing stays off until the user restarts it", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  for (let crash = 0; crash < 6; crash++) await expect(plugin.run(() => process.exit(1))).rejects.toThrow("crashed");
  await expect.poll(() => plugin.state().status).toBe("failed");
  await expect(plugin.run(() => 1)).rejects.toThrow("ended 6 times in a row");
  await world.supervisor.restart("demo");
  expect(await plugin.run(() => 1)).toBe(1);
});

const send = (bytes: string) => `() => new Promise(() => process.getBuiltinModule("fs").writeSync(3, ${bytes}))`;
const frame = (json: string) =>
  `Buffer.concat([Buffer.from([0, 0, 0, ${json.length}, 0, 0, 0, 0]), Buffer.from('${json}')])`;
const forever = (step: string) => `async ({ api, host }) => { for (;;) { ${step}; await new Promise(setImmediate); } }`;

test.each([
  ["an oversized frame", send("Buffer.from([127, 0, 0, 0, 0, 0, 0, 0])"), /over the limit of 4 MiB/],
  ["a frame that is not JSON", send(frame("{nope")), /not valid JSON/],
  ["a frame that is no message", send(frame('{"method":1}')), /neither a call nor a reply/],
  ["a flood of log lines", forever('api.logger.info("x".repeat(100000))'), /flooded its log/],
  ["a flood of log lines that never yields", '({ api }) => { for (;;) api.logger.info("x"); }', /flooded/],
  ["a flood on the console", forever('console.log("x".repeat(100000))'), /flooded its log/],
  [
    "a flood of events",
    forever('for (let i = 0; i < 1000; i++) host.eventBus.publish("x", host.EventEntity.create(i))'),
    /flooded/,
  ],
  ["a heap hog", "() => { for (const all = []; ; ) all.push(new Array(1e6).fill(1.5)); }", /out of memory/],
])("%s ends that plugin only", async (_name, code, message) => {
  const world = await pluginWorld();
  const [bystander, plugin] = await Promise.all([world.add("bystander"), world.add("demo")]);
  const { pid } = bystander.state();
  await expect(plugin.run(code)).rejects.toThrow(message);
  expect(await bystander.run(() => "fine")).toBe("fine");
  expect(bystander.state().pid).toBe(pid);
});

test("memory outside the heap has a limit too", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  await expect(plugin.run(() => new ArrayBuffer(2 * 2 ** 30).byteLength)).rejects.toThrow("allocation failed");
});

const QUICK = { settings: { "plugins.timeoutSec": 3 } };

test.concurrent.for([
  ["in a command", "() => { for (;;); }"],
  ["between calls", "() => void setTimeout(() => { for (;;); }, 100)"],
])("an endless loop %s is ended, and the plugin restarts", async ([, code], { expect, onTestFinished }) => {
  const world = await pluginWorld(QUICK, onTestFinished);
  const plugin = await world.add("demo");
  await plugin
    .run(code)
    .catch((error) => expect(error.message).toBe("The command eval of the plugin demo took over 3 s."));
  await expect.poll(() => plugin.log()).toContain("it stopped answering");
  expect(await plugin.run(() => "back")).toBe("back");
});

test.concurrent("a hook that hangs delays one turn once, and is reported", async ({ expect, onTestFinished }) => {
  const world = await pluginWorld(QUICK, onTestFinished);
  const hang = "() => { kept.calls = (kept.calls ?? 0) + 1; return new Promise(() => {}); }";
  const plugin = await world.add("demo", {
    body: `for (const name of ["onMessage", "beforeStep", "afterTurn"]) host[name](${hang});`,
  });
  for (const text of ["One", "Two"]) expect((await world.chat.send({ text })).reply).toBe("Done.");
  expect(await plugin.run(({ kept }) => kept.calls)).toBe(1);
  const text = "The hook onMessage of the plugin demo took over 3 s. Its hooks are off until you restart it.";
  expect(world.chat.events().filter(({ type }) => type === "notice")).toMatchObject([{ text }]);
  expect(plugin.state()).toMatchObject({ status: "running", error: text });
});

test.concurrent("the time that a command waits for the user does not count", async ({ expect, onTestFinished }) => {
  const confirm = () => new Promise((resolve) => setTimeout(resolve, 3500, true));
  const world = await pluginWorld({ ...QUICK, ports: { confirm } }, onTestFinished);
  const plugin = await world.add("demo");
  expect(await plugin.run(async ({ api, given }) => (await api.fileRoots.open(given)).root, world.home)).toBe(
    world.home,
  );
});

test("a hook that throws is reported once, and the other handlers and the turn go on", async () => {
  const world = await pluginWorld();
  const body = `host.onMessage(() => { throw new Error("oops"); }); host.onMessage(({ prompt }) => prompt.push("Be brief."));`;
  const plugin = await world.add("demo", { body });
  await world.add("wrong", { body: "host.onSessionStart(({ prompt }) => prompt.push(42));" });
  expect((await world.chat.send({ text: "Hello" })).reply).toBe("Done.");
  expect(world.model.requests[0].messages[0].content).toContain("Be brief.");
  expect(world.notifications).toEqual([
    "The hook onMessage of the plugin demo failed: oops",
    expect.stringContaining("onSessionStart of the plugin wrong failed: It left a wrong prompt"),
  ]);
  expect(plugin.log()).toMatch(/Error: oops\n\s+at .*index\.ts/);
});

test("cancelling a command or stopping a turn aborts the plugin's signal", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const wait = ({ api, ctx, given }) => {
    api.logger.info(`${given} began`);
    return new Promise(() => ctx.signal.addEventListener("abort", () => api.logger.info(`${given} aborted`)));
  };
  const controller = new AbortController();
  const command = plugin.run(wait, "command", { signal: controller.signal });
  const tool = plugin.tool(wait, "tool").catch((error) => error.message);
  await expect.poll(() => plugin.log().match(/began/g)).toHaveLength(2);
  controller.abort(new Error("Cancelled."));
  await expect(command).rejects.toThrow("Cancelled.");
  await world.chat.stop();
  expect(await tool).toContain("Stopped");
  await expect.poll(() => plugin.log().match(/\w+ aborted/g)).toEqual(["command aborted", "tool aborted"]);
});

test("a command's output is cut at its limit, and a command that throws ends with 1", async () => {
  const world = await pluginWorld();
  const body = `api.registerCommand({ name: "loud", summary: "", run({ stdout }) {
    stdout.write(Buffer.from([0xe2, 0x82])); stdout.write(Buffer.from([0xac])); stdout.write("x".repeat(5 * 2 ** 20));
  } });
  api.registerCommand({ name: "throws", summary: "", run() { throw new Error("oops"); } });`;
  await world.add("demo", { body });
  const loud = await world.supervisor.runCommand("demo", "loud", []);
  expect([loud.stdout.slice(0, 2), loud.stdout.length, loud.stderr]).toEqual([
    "€x",
    4 * 2 ** 20,
    expect.stringContaining("cut"),
  ]);
  expect(await world.supervisor.runCommand("demo", "throws", [])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("oops"),
  });
});
