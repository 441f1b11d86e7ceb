import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { descendantsOf, isAlive, loopbackServer, pluginWorld } from "./support.ts";

/** `kept.drain` polls a session to its end. */
const body = `kept.drain = async (namespace, id) => {
  for (let output = ""; ; await new Promise((resolve) => setTimeout(resolve, 10))) {
    const { chunk, ...state } = await namespace.poll(id);
    output += chunk;
    if (state.done) return { output, ...state };
  }
};`;

const exec = async ({ api, kept, given }) =>
  kept.drain(api.exec, (await api.exec.run({ cwd: ".", ...given })).sessionId);

test("exec runs a command with its variables, timeout and cap on output", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo", { body });
  const command = `printf '\\xe2\\x82'; sleep 0.05; printf '\\xac %s' "$WHO" | tee made.txt; cat; exit 3`;
  expect(await plugin.run(exec, { command, env: { WHO: "me" } })).toMatchObject({ output: "€ me", exitCode: 3 });
  expect(existsSync(join(world.workspace, "made.txt"))).toBe(true);
  expect(await plugin.run(exec, { command: "sleep 60", timeoutMs: 100 })).toMatchObject({ timedOut: true });
  const flood = await plugin.run(async ({ api, kept }) => {
    const { output, truncated } = await kept.drain(
      api.exec,
      (await api.exec.run({ command: "yes", cwd: "." })).sessionId,
    );
    return { truncated, within: output.length <= 2 * 2 ** 20 };
  });
  expect(flood).toEqual({ truncated: true, within: true });
  await expect(plugin.run(exec, { command: "true", cwd: "missing" })).rejects.toThrow("not a folder");
});

test("exec has the sandbox and the rules of the agent's commands", async () => {
  const server = await loopbackServer((_request, response) => response.end());
  const world = await pluginWorld({ settings: { "shell.rules": { deny: ["touch"], ask: ["mkdir"] } } });
  const plugin = await world.add("demo", { body });
  const canary = join(world.home, "canary.txt");
  await plugin.run(exec, { command: `echo x > ${canary}` });
  const get = `node -e 'fetch("http://${server.host}").then(() => process.exit(0), () => process.exit(7))'`;
  expect((await plugin.run(exec, { command: get })).exitCode).toBe(7);
  await expect(plugin.run(exec, { command: "touch a" })).rejects.toThrow("Refused");
  await expect(plugin.run(exec, { command: "mkdir b" })).rejects.toThrow("declined");
  expect(world.confirmations).toMatchObject([{ subject: "mkdir b" }]);
  expect([existsSync(canary), server.requests]).toEqual([false, []]);
});

test("a plugin's programs end when it stops them or crashes, and no other plugin can reach them", async () => {
  const world = await pluginWorld();
  const [plugin, other] = await Promise.all([world.add("demo"), world.add("other")]);
  const start = async () => {
    const run = await plugin.run(({ api }) => api.exec.run({ command: "sleep 300 & echo up; wait", cwd: "." }));
    await expect
      .poll(() => plugin.run(({ api, given }) => api.exec.poll(given), run.sessionId))
      .toMatchObject({ chunk: "up\n" });
    return { id: run.sessionId, pids: [run.pid, ...descendantsOf(run.pid)] };
  };
  const [stopped, orphaned] = [await start(), await start()];
  await expect(other.run(({ api, given }) => api.exec.stop(given), stopped.id)).rejects.toThrow("no session");
  await plugin.run(({ api, given }) => api.exec.stop(given), stopped.id);
  await expect.poll(() => stopped.pids.filter(isAlive)).toEqual([]);
  expect(orphaned.pids.every(isAlive)).toBe(true);
  await expect(plugin.run(() => process.exit(1))).rejects.toThrow("crashed");
  await expect.poll(() => orphaned.pids.filter(isAlive)).toEqual([]);
});

test("pty gives a terminal that can be typed in, resized and killed", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo", { body });
  const outcome = await plugin.run(async ({ api: { pty }, kept }) => {
    const script = 'read name; echo "hi $name $(stty size)"; exit 4';
    const { sessionId, cols, rows } = await pty.spawn({ file: "bash", args: ["-c", script], cwd: ".", cols: 1 });
    await pty.resize(sessionId, 90, 30);
    await pty.write(sessionId, "Zoë\r");
    const shell = await pty.spawn({ cwd: "." });
    await pty.kill(shell.sessionId);
    const killed = (await kept.drain(pty, shell.sessionId)).done;
    return { ...(await pty.available()), cols, rows, killed, ...(await kept.drain(pty, sessionId)) };
  });
  expect(outcome).toMatchObject({ available: true, cols: 20, rows: 28, killed: true, exitCode: 4 });
  expect(outcome.output).toContain("hi Zoë 30 90");
});

test("executeCode runs inside a tool call only, and wider access asks in that chat", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const execute = ({ api, given }) => api.capabilities.executeCode(given);
  const request = { command: "sh", argv: ["-c", 'cat; echo "$0" >&2; exit 2', "a b; c"], stdin: "in" };
  await expect(plugin.run(execute, request)).rejects.toThrow("only while the agent calls");
  expect(await plugin.tool(execute, request)).toMatchObject({
    stdout: "in",
    stderr: "a b; c\n",
    exitCode: 2,
    access: "workspace-write",
  });
  expect(await plugin.tool(execute, { command: "seq", argv: ["1000"], outputLimitBytes: 4 })).toMatchObject({
    stdout: "1\n2\n",
    truncated: true,
  });

  const asked = world.answerApprovals("deny");
  const wider = { command: "true", access: "danger-full-access", justification: "To install" };
  await expect(plugin.tool(execute, wider)).rejects.toThrow("declined");
  expect(asked).toMatchObject([{ subject: "true", need: { justification: "To install" } }]);
});

test("background code can be queried, interrupted and killed", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const query = (id?: string) => plugin.run(({ api, given }) => api.capabilities.queryTask(given), id);
  expect(await query()).toBeNull();
  for (const how of ["ctrl_c", "kill"]) {
    const request = { command: "sh", argv: ["-c", "echo up; exec sleep 300"] };
    const { taskId } = await plugin.tool(({ api, given }) => api.capabilities.startBackgroundCode(given), request);
    await expect.poll(query).toMatchObject({ taskId, status: "running", stdout: "up\n", result: null });
    const stop = () => plugin.run(({ api, given }) => api.capabilities.stopTask(undefined, given), how);
    expect(await stop()).toBe(true);
    await expect.poll(() => query(taskId)).toMatchObject({ status: "cancelled" });
    expect(await stop()).toBe(false);
  }
});
