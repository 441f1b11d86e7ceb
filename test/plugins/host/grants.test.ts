import { expect, test } from "vitest";
import { METHODS } from "../../../src/plugins/protocol/methods.ts";
import { howToDeclare } from "../../../src/plugins/protocol/permissions.ts";
import { ALL, pluginWorld } from "./support.ts";

/** Speaks to the host past the runtime's stubs, as a plugin with a runtime of its own would. */
function callEach({ given }) {
  const replies: Record<string, unknown> = {};
  const { parse } = JSON;
  return new Promise((resolve) => {
    JSON.parse = (text) => {
      const message = parse(text);
      if (message.reply >= 1000) replies[given[message.reply - 1000]] = message.error ?? null;
      if (Object.keys(replies).length === given.length) {
        JSON.parse = parse;
        resolve(replies);
      }
      return message;
    };
    given.forEach((method, index) => {
      const json = Buffer.from(JSON.stringify({ id: 1000 + index, method, args: [] }));
      process
        .getBuiltinModule("fs")
        .writeSync(3, Buffer.concat([Buffer.from([0, 0, 0, json.length, 0, 0, 0, 0]), json]));
    });
  });
}

test("each method is refused without each permission that it needs", async () => {
  const world = await pluginWorld();
  let checked = 0;
  for (const permission of ALL) {
    const names = Object.keys(METHODS).filter((name) => METHODS[name].needs.includes(permission));
    if (names.length === 0) continue;
    const plugin = await world.add("demo", { permissions: ALL.filter((other) => other !== permission) });
    const refusal = (name) => ({
      code: "refused",
      message: `Refused: ${name} needs ${howToDeclare(permission as any)} of package.json.`,
    });
    expect(await plugin.run(callEach, names)).toEqual(Object.fromEntries(names.map((name) => [name, refusal(name)])));
    checked += names.length;
  }
  expect(checked).toBeGreaterThan(70);
  expect(Object.keys(METHODS).filter((name) => METHODS[name].needs.length === 0)).toEqual([
    "session.exists",
    "session.message",
    "log.write",
    "runtime.keepCompiled",
  ]);
});

test("a plugin without permissions learns nothing of the host, and is told what to declare", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo", { permissions: [] });
  await expect(plugin.run(({ host }) => host.getHost())).rejects.toThrow('"getHost"');
  expect(await plugin.run(({ api, ctx }) => [ctx.cwd, api.workspaceFs.root, api.config.models])).toEqual(["", "", {}]);
  await plugin.run(({ host }) => void host.eventBus.subscribe("news", () => {}));
  expect(plugin.log()).toContain('event.subscribe needs "event"');
});

test("the audit log has each method with its decision and time, and no contents", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo", { permissions: ["fs"] });
  await plugin.run(({ api }) => api.fs.writeText("diary.txt", "a secret"));
  await expect(plugin.run(({ api }) => api.fs.readText("../diary.txt"))).rejects.toThrow("Refused");
  await expect(plugin.run(({ api }) => api.fs.stat(7))).rejects.toThrow("Wrong arguments for fs.stat: path");
  await expect(plugin.run(({ api }) => api.models.state())).rejects.toThrow("Refused");
  expect(await plugin.run(callEach, ["constructor"])).toMatchObject({ constructor: { code: "unknown-method" } });
  await world.supervisor.stop("demo");

  const lines = plugin
    .audit()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const line = (method, decision) => ({
    version: 1,
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    method,
    decision,
    count: 1,
  });
  expect(lines).toEqual(
    expect.arrayContaining([
      line("fs.writeBytes", "allowed"),
      line("fs.readBytes", "refused"),
      line("fs.stat", "invalid"),
      line("models.state", "refused"),
      line("(unknown)", "invalid"),
    ]),
  );
  expect(plugin.audit()).not.toMatch(/diary|secret/);
});
