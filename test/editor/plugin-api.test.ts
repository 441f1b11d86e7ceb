// What only the packaged extension shows of the host API: the editor's own Node, its patched `http`, and split bundles.
import { once } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { WebSocket } from "ws";
import { loopbackServer, sourceOf } from "../plugins/host/support.ts";
import { writeFiles } from "../support/app.ts";
import { startEditor } from "../support/editor.ts";

let editor;

async function run(code: (scope: any) => unknown, given: unknown = null) {
  const { stdout } = await editor.command("outrigger.plugin.demo.eval", `(${code})`, JSON.stringify(given));
  const { value, error } = JSON.parse(stdout);
  if (error) throw new Error(error);
  return value;
}

beforeAll(async () => {
  editor = await startEditor({ files: { "canary.txt": "workspace" } });
  const sandbox = { hostApi: ["fs", "http", "pty", "agent", "capabilities"], fs: { read: ["${workspace}"] } };
  const dir = join(editor.base, "demo");
  writeFiles(dir, { "index.ts": sourceOf("demo"), "package.json": JSON.stringify({ wellspring: { sandbox } }) });
  await editor.command("outrigger.plugins.install", dir, { grant: true });
});
afterAll(() => editor?.close());

test("the plugin reads the workspace through the host, and not by itself", async () => {
  expect(await run(({ api }) => api.workspaceFs.readText("canary.txt"))).toBe("workspace");
  const direct = ({ given }) => process.getBuiltinModule("fs").readFileSync(given);
  await expect(run(direct, join(editor.workspace, "canary.txt"))).rejects.toThrow("ENOENT");
});

test("a server answers requests and WebSockets", async () => {
  const { port } = await run(({ api }) =>
    api.http.createServer({ websocket: (socket) => socket.onMessage(socket.send) }, () => ({ body: "served" })),
  );
  expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe("served");
  const socket = new WebSocket(`ws://127.0.0.1:${port}`);
  await once(socket, "open");
  socket.send("€");
  expect(String((await once(socket, "message"))[0])).toBe("€");
  socket.close();
});

test("webFetch reaches a private host once the user allows it", async () => {
  const site = await loopbackServer((_request, response) => response.end("page"));
  const get = () => run(({ api, given }) => api.capabilities.webFetch(given), site.url);
  await expect(get()).rejects.toThrow("private address");
  await editor.configure("plugins.privateHosts", [site.host]);
  expect(await get()).toEqual({ title: "", content: "page" });
  await expect(run(({ api }) => api.capabilities.webSearch("x"))).rejects.toThrow("No web search is set up");
});

test("the plugin runs a chat, and its terminal is listed as a plugin's", async () => {
  editor.model.script("Hello, plugin.");
  expect(await run(({ api }) => api.agent.chat({ message: "Hello" }))).toMatchObject({ reply: "Hello, plugin." });
  const { sessionId } = await run(({ api }) => api.pty.spawn({ file: "cat", cwd: "." }));
  expect(await editor.command("outrigger.terminal.list")).toMatchObject([
    { id: sessionId, owner: "plugin", running: true },
  ]);
});

test("a plugin that crashes frees its terminal and comes back", async () => {
  await expect(run(() => process.exit(3))).rejects.toThrow("crashed (exit code 3)");
  expect(await run(() => "back")).toBe("back");
  await expect
    .poll(() => editor.command("outrigger.terminal.list"))
    .not.toContainEqual(expect.objectContaining({ running: true }));
});
