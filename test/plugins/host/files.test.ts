import { createHash, randomBytes } from "node:crypto";
import { chmodSync, existsSync, readFileSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../../support/app.ts";
import { pluginWorld } from "./support.ts";

test("each kind of root has the whole file API", async () => {
  const world = await pluginWorld();
  await world.add("base");
  const plugin = await world.add("demo", { fields: { deps: ["base"] } });
  const results = await plugin.run(async ({ api }) => {
    const roots = [
      api.fs,
      api.workspaceFs,
      await api.pluginData("base"),
      await api.fileRoots.open(api.workspaceFs.root),
    ];
    const seen: unknown[] = [];
    for (const files of roots) {
      const missing = [
        await files.readText("a"),
        await files.readJson("a"),
        await files.stat("a"),
        await files.list("a"),
      ];
      await files.writeText("a/日本.txt", "€");
      await files.writeJson("a/b.json", { n: 1 });
      await files.mkdir("a/c/d");
      const listed = (await files.list("a")).map(({ name, type }) => `${name} ${type}`);
      const read = [
        await files.readText("a/日本.txt"),
        await files.readJson("a/b.json"),
        (await files.stat("a/日本.txt")).size,
      ];
      await files.remove("a");
      seen.push({ root: files.root, missing, listed, read, left: await files.exists("a") });
    }
    return seen;
  });
  const listed = ["b.json file", "c directory", "日本.txt file"];
  const same = { missing: [null, null, null, []], listed, read: ["€", { n: 1 }, 3], left: false };
  const roots = [plugin.dataDir, world.workspace, world.dataDirOf("base"), world.workspace];
  expect(results).toEqual(roots.map((root) => ({ root, ...same })));
  expect(world.confirmations).toEqual([]);
});

test("bytes arrive whole in both directions, a file keeps its mode, and a huge one is refused", async () => {
  const bytes = randomBytes(5 * 2 ** 20 + 1);
  const world = await pluginWorld({ files: { "in.bin": bytes, "out.bin": "", "huge.bin": "" } });
  chmodSync(join(world.workspace, "out.bin"), 0o755);
  truncateSync(join(world.workspace, "huge.bin"), 65 * 2 ** 20);
  const plugin = await world.add("demo");
  await plugin.run(async ({ api: { workspaceFs } }) =>
    workspaceFs.writeBytes("out.bin", await workspaceFs.readBytes("in.bin")),
  );
  const hash = (data) => createHash("sha256").update(data).digest("hex");
  expect(hash(readFileSync(join(world.workspace, "out.bin")))).toBe(hash(bytes));
  expect(statSync(join(world.workspace, "out.bin")).mode & 0o777).toBe(0o755);
  await expect(plugin.run(({ api }) => api.workspaceFs.readBytes("huge.bin"))).rejects.toThrow("64 MiB at most");
  await expect(plugin.run(({ api }) => api.fs.writeBytes("x", new Uint8Array(65 * 2 ** 20)))).rejects.toThrow(
    "limit of 64 MiB",
  );
  // Past the limit on open calls, they wait for their turn.
  const many = ({ api }) => Promise.all(Array.from({ length: 1000 }, () => api.workspaceFs.exists("in.bin")));
  expect(await plugin.run(many)).toEqual(Array(1000).fill(true));
});

test("no path or link leads out of a root", async () => {
  const world = await pluginWorld();
  writeFiles(world.home, { "canary.txt": "home" });
  symlinkSync(world.home, join(world.workspace, "out"));
  symlinkSync(join(world.home, "new.txt"), join(world.workspace, "dangling"));
  const plugin = await world.add("demo");
  for (const path of ["../home/canary.txt", join(world.home, "canary.txt"), "out/canary.txt", "dangling"]) {
    await expect(plugin.run(({ api, given }) => api.workspaceFs.readText(given), path)).rejects.toThrow("Refused");
    await expect(plugin.run(({ api, given }) => api.workspaceFs.writeText(given, "x"), path)).rejects.toThrow(
      "Refused",
    );
  }
  await expect(plugin.run(({ api }) => api.workspaceFs.remove("out/canary.txt"))).rejects.toThrow("Refused");
  await expect(plugin.run(({ api }) => api.workspaceFs.remove("."))).rejects.toThrow("root itself");
  await plugin.run(({ api }) => api.workspaceFs.remove("out"));
  expect(readFileSync(join(world.home, "canary.txt"), "utf8")).toBe("home");
  expect([join(world.home, "new.txt"), join(world.workspace, "out")].filter(existsSync)).toEqual([]);
});

test("workspace writes follow the agent's rules", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  const write = ({ api, given }) => api.workspaceFs.writeText(given, "x");
  await expect(plugin.run(write, ".git/hooks/pre-commit")).rejects.toThrow("declined");
  expect(world.confirmations).toMatchObject([{ subject: join(world.workspace, ".git/hooks/pre-commit") }]);
  await world.ports.settings.update("access", "read-only");
  await expect(plugin.run(write, "a.txt")).rejects.toThrow("read-only");
  await expect(plugin.tool(write, "a.txt")).rejects.toThrow("read-only");
  expect([".git", "a.txt"].filter((name) => existsSync(join(world.workspace, name)))).toEqual([]);
});

test("tool calls that run at once keep their own access", async () => {
  const world = await pluginWorld();
  await world.add("demo", {
    body: "kept.both = new Promise((resolve) => { let n = 0; kept.arrive = () => ++n === 2 && resolve(); });",
  });
  const code = `async ({ api, kept, given }) => { kept.arrive(); await kept.both; await api.workspaceFs.writeText(given, "x"); }`;
  world.model.fallback = ({ messages }) => {
    const { role, content } = messages.at(-1);
    return role === "tool" ? "Done." : { calls: [["demo_eval", { code, given: JSON.stringify(content) }]] };
  };
  const send = (text, access) => world.app.chats.create().send({ text }, { access });
  await Promise.all([send("reader.txt", "read-only"), send("writer.txt", "workspace-write")]);
  expect(["reader.txt", "writer.txt"].map((name) => existsSync(join(world.workspace, name)))).toEqual([false, true]);
});

test("data is shared along deps in both directions, and with nobody else", async () => {
  const world = await pluginWorld();
  const base = await world.add("base");
  await world.add("middle", { fields: { deps: ["base"] } });
  const top = await world.add("top", { fields: { deps: ["middle"] } });
  const stranger = await world.add("stranger");
  await top.run(({ api }) => api.fs.writeText("note", "from top"));
  expect(await base.run(async ({ api }) => (await api.pluginData("top")).readText("note"))).toBe("from top");
  expect(await stranger.run(({ api }) => api.pluginData("top"))).toBeNull();
});

test("a folder outside the workspace opens only if the user agrees, and never shows credentials", async () => {
  const world = await pluginWorld();
  writeFiles(world.home, { "notes.txt": "notes", ".ssh/id": "key" });
  const plugin = await world.add("demo");
  const read = async ({ api, given }) => (await api.fileRoots.open(given[0])).readText(given[1]);
  await expect(plugin.run(read, [world.home, "notes.txt"])).rejects.toThrow("declined");
  world.confirm = true;
  expect(await plugin.run(read, [world.home, "notes.txt"])).toBe("notes");
  await expect(plugin.run(read, [world.home, ".ssh/id"])).rejects.toThrow("credentials");
  await expect(plugin.run(read, [join(world.home, ".ssh"), "id"])).rejects.toThrow("credentials");
  expect(world.confirmations).toHaveLength(2);
});

test("a plugin takes over the data of a removed one only, and only if the user agrees", async () => {
  const world = await pluginWorld();
  writeFiles(world.dataDirOf("old"), { "a/b.txt": "old" });
  writeFiles(world.dataDirOf("live"), { "c.txt": "live" });
  world.installed.push({ id: "live" });
  const plugin = await world.add("demo");
  const move = (from, to = "demo") =>
    plugin.run(({ api, given }) => api.migrate.movePluginData(given), { from, to, removeOld: true });
  expect(await move("old")).toMatchObject({ ok: false, error: expect.stringContaining("declined") });
  world.confirm = true;
  for (const attempt of [move("live"), move("old", "live"), move("../state")]) expect((await attempt).ok).toBe(false);
  expect(await move("old")).toMatchObject({ ok: true, steps: ["a"] });
  expect(await plugin.run(({ api }) => api.fs.readText("a/b.txt"))).toBe("old");
  expect(existsSync(world.dataDirOf("old"))).toBe(false);
});

test("saves that nobody awaits land in order, also as the plugin stops", async () => {
  const world = await pluginWorld();
  const body =
    'host.onShutdown(() => { for (let n = 50; n > 0; n--) api.fs.writeText("state", "x".repeat(n * n * 20)); });';
  const plugin = await world.add("demo", { body });
  await world.supervisor.stop("demo");
  expect(readFileSync(join(plugin.dataDir, "state"), "utf8")).toHaveLength(20);
});

test("a data folder has a limit, and removing a file makes room", async () => {
  const world = await pluginWorld();
  const plugin = await world.add("demo");
  writeFiles(plugin.dataDir, { big: "" });
  truncateSync(join(plugin.dataDir, "big"), 2 * 2 ** 30);
  const write = () => plugin.run(({ api }) => api.fs.writeText("more", "x"));
  await expect(write()).rejects.toThrow("2048 MiB at most");
  await plugin.run(({ api }) => api.fs.remove("big"));
  await write();
});
