import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { call } from "../support/scripted-model.ts";
import { openShell, shellApp } from "./support.ts";

/** The product in remote mode, against a stand-in for the sandbox service. */
async function remoteApp(settings = {}) {
  const service = { requests: [] as any[], closed: 0, status: 200, reply: undefined as unknown };
  const server = createServer(async (request, response) => {
    service.requests.push({ method: request.method, url: request.url, body: await json(request) });
    response.on("close", () => service.closed++);
    const { status, reply } = service;
    if (reply !== undefined) response.writeHead(status).end(typeof reply === "string" ? reply : JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  const url = ` http://127.0.0.1:${server.address().port}/base/ `;
  const world = await shellApp({ settings: { "shell.mode": "remote", "shell.remoteUrl": url, ...settings } });
  return Object.assign(world, { service, stop });
}

test("a remote command is posted to the service, and its reply reads like a local one", async () => {
  const world = await remoteApp();
  world.service.reply = {
    exitCode: 2,
    stdout: "\x1b[1mout\x1b[0m",
    stderr: "err\n",
    durationMs: 1,
    executedInSandbox: true,
  };
  const { text, ok, detail } = await world.callTool("shell", { command: "touch x", cwd: "web", timeoutSec: 7 });
  expect([text, ok]).toEqual(["exit 2\nout\nerr\n", false]);
  const body = { command: "touch x", workdir: `${world.workspace}/web`, timeoutMs: 7_000 };
  expect(world.service.requests).toEqual([{ method: "POST", url: "/base/api/sandbox/exec", body }]);
  expect(await world.act("log", detail.processId)).toMatch(/^exit 2\nout\nerr\n/);
  world.service.reply = { exitCode: 0, stdout: "x\n".repeat(50_000), stderr: "", executedInSandbox: false };
  expect(await world.shell("true")).toMatch(/\[76000 characters cut\].*outside its sandbox/s);
  expect(await world.app.terminals.list()).toEqual([]);
});

test("what the service cannot do is refused by name, and its failures never run anything here", async () => {
  const world = await remoteApp({ "shell.rules": { deny: ["git push"] } });
  for (const more of [{ pty: true }, { background: true }, { env: { A: "b" } }, { network: true }]) {
    expect(await world.shell("touch x", more)).toContain(`does not support ${Object.keys(more)}`);
  }
  expect(await world.act("send-keys", "any", { keys: ["Enter"] })).toContain("does not support process send-keys");
  expect(await world.shell("git push")).toMatch(/^Refused/);
  await expect(world.app.terminals.processes.launch({})).rejects.toMatchObject({ code: "shell-remote" });
  expect(world.service.requests).toEqual([]);

  for (const [status, reply, cause] of [
    [503, "busy", /HTTP 503 busy/],
    [200, "<html>", /not JSON/],
    [200, { stdout: "" }, /wrong reply: exitCode/],
  ] as const) {
    Object.assign(world.service, { status, reply });
    expect(await world.shell("touch x")).toMatch(cause);
  }
  world.stop();
  expect(await world.shell("touch x")).toMatch(/ECONN|hang up/);
  await world.ports.settings.update("shell.remoteUrl", "");
  expect(await world.shell("touch x")).toMatch(/outrigger\.shell\.remoteUrl/);
  expect(readdirSync(world.workspace)).toEqual([]);
});

test("a read-only chat asks before a remote command, and Stop drops the request", async () => {
  const world = await remoteApp({ access: "read-only" });
  const asked = world.answerApprovals("allow");
  world.model.script(call("shell", { command: "sleep 300" }));
  void world.chat.send({ text: "Go." });
  await expect.poll(() => world.service.requests).toHaveLength(1);
  await world.chat.stop();
  await expect.poll(() => world.service.closed).toBe(1);
  expect(asked).toHaveLength(1);
});

test("a disabled shell runs nothing for the agent or a plugin, and leaves the user's terminals", async () => {
  const world = await shellApp({ settings: { "shell.mode": "disabled" } });
  expect(await world.shell("touch x")).toMatch(/shell is disabled/);
  expect(await world.act("list")).toMatch(/shell is disabled/);
  await expect(world.app.terminals.processes.launch({})).rejects.toMatchObject({ code: "shell-disabled" });
  expect(await world.app.terminals.list()).toEqual([]);
  expect((await openShell(world)).pty).toBe(true);
});
