import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../support/paths.ts";
import { descendantsOf, isAlive, loopbackServer, pluginWorld } from "./support.ts";

/** The import guard only makes errors clearer. These tests go past it, to the boundary itself. */
const body =
  'kept.node = (name: string) => process.getBuiltinModule(name); kept.attempt = (work) => { try { work(); return "done"; } catch (error) { return error.code; } };';

test("a plugin can read its own folder, and can neither read nor write a canary outside", async () => {
  const world = await pluginWorld({ files: { "canary.txt": "workspace" }, env: { TEST_API_KEY: "key" } });
  writeFileSync(join(world.home, "canary.txt"), "home");
  const plugin = await world.add("demo", { body });
  const other = await world.add("other", { start: false });
  const canaries = [join(world.workspace, "canary.txt"), join(world.home, "canary.txt"), other.entry];
  const outcome = await plugin.run(
    ({ kept: { node, attempt }, given }) => ({
      own: attempt(() => node("fs").readFileSync("index.ts")),
      reads: given.map((path) => attempt(() => node("fs").readFileSync(path))),
      writes: [...given, "new.txt", "/new.txt", "/dev/shm/new"].map((path) =>
        attempt(() => node("fs").writeFileSync(path, "x")),
      ),
      child: node("child_process").spawnSync(process.execPath, ["-v"]).error?.code,
      env: Object.keys(process.env).sort(),
      files: Array.from({ length: 300 }, () => attempt(() => node("fs").openSync("index.ts"))).at(-1),
    }),
    canaries,
  );
  expect(outcome).toEqual({
    own: "done",
    reads: ["ENOENT", "ENOENT", "ENOENT"],
    writes: ["ENOENT", "ENOENT", "ENOENT", "EROFS", "EROFS", "EROFS"],
    child: "EPERM",
    env: ["LANG", "PWD", "TZ"],
    files: "EMFILE",
  });
  expect([world.read("canary.txt"), readFileSync(canaries[1], "utf8")]).toEqual(["workspace", "home"]);
  expect(existsSync(join(plugin.dir, "new.txt"))).toBe(false);
});

test("a plugin reaches a loopback server only when it was granted the network", async () => {
  const world = await pluginWorld();
  const server = await loopbackServer((_request, response) => response.end("hello"));
  const get = ({ given }) =>
    fetch(given).then(
      (response) => response.text(),
      (error) => error.cause.code,
    );
  expect(await (await world.add("closed")).run(get, server.url)).toBe("ECONNREFUSED");
  expect(server.requests).toHaveLength(0);
  expect(await (await world.add("open", { permissions: ["sockets"] })).run(get, server.url)).toBe("hello");
});

test("without a sandbox, only a plugin that the user trusts runs", async () => {
  const world = await pluginWorld({ env: { PATH: "" } });
  await expect(world.add("demo")).rejects.toMatchObject({
    code: "no-sandbox",
    message: expect.stringContaining("bubblewrap"),
  });
  const trusted = await world.add("demo", { trustedUnconfined: true });
  expect(await trusted.run(() => 1)).toBe(1);
  expect(trusted.log()).toContain("without a sandbox");
});

test("a plugin dies with its host, even in an endless loop", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo", { start: false });
  const script = join(world.base, "host.cjs");
  const place = {
    distDir: world.ports.distDir,
    env: world.ports.env,
    sandbox: await world.app.sandbox(),
    dir: plugin.dir,
  };
  const contents = `import { spawnConfined } from "./src/plugins/host/child.ts";
    spawnConfined(${JSON.stringify(place)}, ["-e", "fs.writeSync(1, 'looping'); for (;;);"]).stdout.pipe(process.stdout);`;
  await build({ stdin: { contents, resolveDir: root }, outfile: script, bundle: true, platform: "node" });
  const host = spawn(process.execPath, [script]);
  onTestFinished(() => void host.kill("SIGKILL"));
  await once(host.stdout, "data");
  const pids = descendantsOf(host.pid!);
  expect(pids.length).toBeGreaterThan(1);
  host.kill("SIGKILL");
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
});

test("a plugin runs in a container that refuses a new /proc", async () => {
  const world = await pluginWorld({ sandbox: { mountsProc: false } });
  const plugin = await world.add("demo", { body });
  expect(await plugin.run(({ kept }) => kept.node("fs").existsSync("/proc/1"))).toBe(false);
});
