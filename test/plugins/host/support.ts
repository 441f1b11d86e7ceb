import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createSupervisor } from "../../../src/plugins/host/create-supervisor.ts";
import { PERMISSIONS } from "../../../src/plugins/protocol/permissions.ts";
import { startApp, writeFiles } from "../../support/app.ts";

export const ALL = Object.keys(PERMISSIONS).filter((name) => name !== "sockets");

/**
 * A plugin whose `init` runs `body`, with `api` and `host` (the `outrigger` module) in scope. Its command and its tool
 * run the function that they are sent, so that a test reads as the plugin's own code.
 */
export function sourceOf(id: string, body = "", fields: object = {}) {
  return `
    import * as host from "outrigger";
    const kept: Record<string, unknown> = {};
    export function setup() {
      return { id: ${JSON.stringify(id)}, name: "Test", version: "1.0.0", status: "ok", ...${JSON.stringify(fields)},
        async init(api: any) {
          const run = (code: string, given: unknown, ctx: unknown) => eval(code)({ api, host, kept, given, ctx });
          api.registerCommand({ name: "eval", summary: "Runs code", async run(ctx) {
            try { ctx.output.print(JSON.stringify({ value: await run(ctx.argv[0], JSON.parse(ctx.argv[1]), ctx) })); }
            catch (error) { ctx.output.print(JSON.stringify({ error: error.message, code: error.code })); }
          } });
          api.registerAgentTool({ name: ${JSON.stringify(`${id}_eval`)},
            introduction: { content: "Runs code", params: { code: "A function", given: "JSON" } },
            call: async ({ code, given }, ctx) => ({ success: true, data: { value: await run(code, JSON.parse(given), ctx) } }) });
          ${body}
        } };
    }`;
}

type Code = string | ((scope: { api: any; host: any; kept: any; given: any; ctx: any }) => unknown);

/** The product with plugins that are put straight into its supervisor, past installing and consent. */
export async function pluginWorld(options: any = {}, onFinished = onTestFinished) {
  const world = await startApp(options);
  const { app } = world;
  const dataDirOf = (id: string) => join(world.storage, "data", id);
  const installed: any[] = [];
  const asked: any[] = [];
  const descriptions = new Map();
  const change = (verb: string) => async (asker: string, what: any) => {
    asked.push([verb, asker, what]);
    return { ok: true, id: what.filename ?? what, restartRequired: false };
  };
  const supervisor = createSupervisor(
    {
      ...app,
      processes: app.terminals.processes,
      sandbox: async () => ({ ...(await app.sandbox()), ...options.sandbox }),
    },
    {
      ready: async () => {},
      list: async () => installed,
      dataDirOf,
      remember: async (id, description) => void descriptions.set(id, description),
      install: change("install"),
      enable: change("enable"),
      disable: change("disable"),
      remove: change("remove"),
    },
  );
  const logged: { id: string; text: string }[] = [];
  supervisor.onLog((line) => logged.push(line));
  const logOf = (id: string) => logged.filter((line) => line.id === id).map(({ text }) => text);
  Object.assign(app.plugins, { hooks: supervisor.hooks, tools: () => supervisor.tools() });
  onFinished(async () => {
    await supervisor.dispose();
    await world.close();
  });

  /** Options: `body`, `fields` (of `setup()`), `files`, `permissions`, `config`, `start: false`, and any of `RunnablePlugin`. */
  async function add(id: string, { body, fields, files, config = {}, start = true, ...rest }: any = {}) {
    const dir = join(world.base, "plugins é", id);
    mkdirSync(dir, { recursive: true });
    writeFiles(dir, { "index.ts": sourceOf(id, body, fields), ...files });
    const stateDir = join(world.storage, "state", id);
    const spec = {
      ...{ id, dir, stateDir, permissions: ALL, trustedUnconfined: false, dataDir: dataDirOf(id) },
      readConfig: async () => config,
      ...rest,
      entry: join(dir, rest.entry ?? "index.ts"),
    };
    await supervisor.set(spec);
    if (start) await supervisor.start(id);
    return {
      ...spec,
      state: () => supervisor.state(id)!,
      log: () => logOf(id).join("\n"),
      audit: () => readFileSync(join(stateDir, "audit.jsonl"), "utf8"),
      /** Runs `code` in the plugin, as a command. */
      async run(code: Code, given: unknown = null, options = {}) {
        const { stdout } = await supervisor.runCommand(id, "eval", [`(${code})`, JSON.stringify(given)], options);
        const outcome = JSON.parse(stdout);
        if ("error" in outcome) throw Object.assign(new Error(outcome.error), { code: outcome.code });
        return outcome.value;
      },
      /** Runs `code` in the plugin, as a tool that the model calls in a real turn. */
      async tool(code: Code, given: unknown = null, chat = world.chat) {
        const args = { code: `(${code})`, given: JSON.stringify(given) };
        const { ok, text } = await world.callTool(`${id}_eval`, args, chat);
        if (!ok) throw new Error(text);
        return JSON.parse(text).value;
      },
    };
  }
  return Object.assign(world, { supervisor, logOf, add, installed, asked, descriptions, dataDirOf });
}

/** A process that has ended and waits to be reaped does not count. */
export function isAlive(pid: number) {
  return /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim());
}

export function descendantsOf(pid: number): number[] {
  const children = spawnSync("pgrep", ["-P", String(pid)], { encoding: "utf8" }).stdout.match(/\d+/g) ?? [];
  return children.map(Number).flatMap((child) => [child, ...descendantsOf(child)]);
}

export async function loopbackServer(handler: RequestListener) {
  const requests: IncomingMessage[] = [];
  const server = createServer(handler).on("request", (request) => requests.push(request));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, url: `http://${host}`, requests };
}
