import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deferred } from "../../../src/base/async.ts";
import { writeFiles } from "../../support/app.ts";
import { installWorld, mockServer, pluginFiles, scratchFolder, tarOf, under, zipOf } from "./support.ts";

/** npm and GitHub are both one mock on loopback. */
async function mockedWorld(env = {}) {
  const mock = await mockServer();
  const world = await installWorld({
    env: { npm_config_registry: mock.url, ...env },
    settings: { "plugins.githubApi": mock.url },
  });
  function publish(files) {
    const manifest = JSON.parse(files["package.json"]);
    const { name, version } = manifest;
    mock.routes[`/${name}-${version}.tgz`] = tarOf(under("package", files));
    const release = { ...manifest, dist: { tarball: `${mock.url}/${name}-${version}.tgz` } };
    const versions = { ...mock.routes[`/${name}`]?.versions, [version]: release };
    mock.routes[`/${name}`] = { name, "dist-tags": { latest: version }, versions };
  }
  return Object.assign(world, { mock, publish });
}

const scriptsThatTouch = (file: string) =>
  Object.fromEntries(
    ["preinstall", "install", "postinstall", "prepare", "prepack"].map((name) => [name, `touch ${file}`]),
  );
const library = (name: string, fields = {}) => ({
  "package.json": JSON.stringify({ name, version: "1.0.0", ...fields }),
  "index.js": `module.exports = "from ${name}";`,
});
const using = (name: string, manifest) => ({ imports: `import word from "${name}";`, says: "${word}", manifest });

test("a zip is installed, with or without a wrapping folder or a manifest", async () => {
  const world = await installWorld();
  const folder = scratchFolder({
    "one-1.0.zip": zipOf(under("one-main", pluginFiles("one"))),
    "two.ZIP": zipOf({ "index.ts": pluginFiles("two")["index.ts"] }),
  });
  expect([await world.install(join(folder, "one-1.0.zip")), await world.install(join(folder, "two.ZIP"))]).toEqual([
    "one",
    "two",
  ]);
  expect([await world.say("one"), await world.say("two")]).toEqual(["hello", "hello"]);
});

test("a package is installed from npm with its dependencies, no script runs, and an update takes the newest", async () => {
  const world = await mockedWorld();
  const marker = join(world.base, "a-script-ran");
  const scripts = scriptsThatTouch(marker);
  const manifest = {
    name: "@team/words",
    scripts,
    dependencies: { word: "^1.0.0" },
    devDependencies: { unpublished: "1" },
  };
  world.publish(library("word", { scripts }));
  world.publish(pluginFiles("words", using("word", manifest)));
  world.publish(pluginFiles("words", { version: "2.0.0", says: "second", manifest: { name: "@team/words" } }));

  expect(await world.install("npm:@team/words@1.0.0")).toBe("words");
  expect(await world.say("words")).toBe("from word");
  expect(existsSync(marker)).toBe(false);
  const [{ dir }] = await world.operations().list();
  expect(JSON.parse(readFileSync(join(dir, "package.json"), "utf8"))).toMatchObject(manifest);

  await world.operations().update("words", world.answering(false));
  expect(await world.say("words")).toBe("second");
  expect(world.asked).toHaveLength(1);
});

test("a dependency inside the plugin's folder is installed without its scripts or the plugin's npm settings", async () => {
  const world = await mockedWorld();
  const marker = join(world.base, "a-script-ran");
  const folder = world.write("local", using("part", { dependencies: { part: "file:./part" } }));
  writeFiles(folder, {
    ...under("part", library("part", { scripts: scriptsThatTouch(marker) })),
    ".npmrc": "ignore-scripts=false\ndry-run=true\n",
  });
  await world.install(folder);
  expect(await world.say("local")).toBe("from part");
  expect([existsSync(marker), existsSync(join(folder, "node_modules"))]).toEqual([false, false]);
});

test("a lock file decides a dependency's version", async () => {
  const world = await mockedWorld();
  world.publish(library("word"));
  world.publish({ ...library("word", { version: "1.1.0" }), "index.js": 'module.exports = "too new";' });
  const dependencies = { word: "^1.0.0" };
  const folder = world.write("locked", using("word", { dependencies }));
  const word = { version: "1.0.0", resolved: `${world.mock.url}/word-1.0.0.tgz` };
  const packages = { "": { dependencies }, "node_modules/word": word };
  writeFiles(folder, { "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }) });
  await world.install(folder);
  expect(await world.say("locked")).toBe("from word");
});

test("dependencies that come with the plugin are used as they are", async () => {
  const world = await mockedWorld();
  const folder = world.write("whole", using("word", { dependencies: { word: "1", wellspring: "1" } }));
  writeFiles(folder, under("node_modules/word", library("word")));
  await world.install(folder);
  expect(await world.say("whole")).toBe("from word");
});

test("a package or dependency that cannot be had is named, and leaves nothing", async () => {
  const world = await mockedWorld();
  const needing = (spec: string) =>
    world.install(world.write("needy", { manifest: { dependencies: { absent: spec } } }));
  await expect(world.install("npm:nowhere")).rejects.toThrow(/npm:nowhere@latest could not be downloaded.*404/);
  await expect(needing("1.0.0")).rejects.toThrow(/dependencies of needy could not be installed.*absent/);
  for (const spec of ["file:../outside", "file:.npmrc", `git+${world.mock.url}/a.git`]) {
    await expect(needing(spec)).rejects.toThrow(`dependencies.absent of needy is ${spec}`);
  }
  expect([await world.statuses(), world.codeFolders()]).toEqual([{}, []]);
});

test("without npm, the error says what to install", async () => {
  const world = await mockedWorld({ PATH: scratchFolder() });
  await expect(world.install("npm:any")).rejects.toThrow("npm is not on the PATH");
});

test("github: takes the release's zip, else the tag's source, else the default branch", async () => {
  const world = await mockedWorld();
  const { routes, url } = world.mock;
  const source = (says: string) =>
    tarOf(under("team-tool-0a1b2c3", { "index.ts": pluginFiles("tool", { says })["index.ts"] }));
  const installed = async (typed: string) => world.say(await world.install(typed));

  routes["/repos/team/tool/tarball"] = (response) => response.writeHead(302, { location: "/moved" }).end();
  routes["/moved"] = source("default branch");
  expect(await installed("github:team/tool")).toBe("default branch");

  routes["/repos/team/tool/releases/tags/v1"] = { tag_name: "v1", assets: [] };
  routes["/repos/team/tool/tarball/v1"] = source("tag");
  expect(await installed("github:team/tool@v1")).toBe("tag");

  const assets = ["notes.txt", "tool.zip"].map((name) => ({ name, browser_download_url: `${url}/${name}` }));
  routes["/repos/team/tool/releases/latest"] = { tag_name: "v2", assets };
  routes["/tool.zip"] = zipOf({ "index.ts": pluginFiles("tool", { says: "asset" })["index.ts"] });
  expect(await installed("github:team/tool")).toBe("asset");
  expect(world.codeFolders()).toHaveLength(1);
});

test("a download that fails, never ends or is cancelled gives its cause and leaves nothing", async () => {
  const world = await mockedWorld();
  const { routes } = world.mock;
  await expect(world.install("github:team/none")).rejects.toThrow("github:team/none was not found");

  routes["/repos/team/busy/releases/latest"] = (response) =>
    response.writeHead(403, { "x-ratelimit-remaining": "0" }).end();
  await expect(world.install("github:team/busy")).rejects.toThrow("rate limit");

  routes["/repos/team/page/releases/latest"] = Buffer.from("<html>Sign in</html>");
  await expect(world.install("github:team/page")).rejects.toThrow("outrigger.plugins.githubApi");

  const chunk = Buffer.alloc(1 << 20);
  routes["/repos/team/endless/tarball"] = (response) => response.on("drain", () => response.write(chunk)).write(chunk);
  await expect(world.install("github:team/endless")).rejects.toThrow("the limit for an archive is 100 MiB");

  const [cancel, arrived] = [new AbortController(), deferred()];
  routes["/repos/team/slow/tarball"] = () => arrived.resolve();
  const slow = world.install("github:team/slow", { signal: cancel.signal });
  await arrived.promise;
  cancel.abort(new Error("Cancelled."));
  await expect(slow).rejects.toThrow(/^Cancelled\.$/);
  expect(world.codeFolders()).toEqual([]);
});

test("a folder's link is kept if it stays inside, and refused if it leads outside", async () => {
  const world = await installWorld();
  const folder = world.write("links", { imports: 'import word from "./alias.js";', says: "${word}" });
  writeFiles(folder, { "lib/word.js": 'export default "linked";', "../secret": "canary" });
  symlinkSync(join(folder, "lib/word.js"), join(folder, "alias.js"));
  await world.install(folder);
  expect(await world.say("links")).toBe("linked");
  symlinkSync("../secret", join(folder, "notes"));
  await expect(world.install(folder)).rejects.toThrow("notes is a link that leads outside");
  await expect(world.install(join(folder, "absent"))).rejects.toThrow("There is no folder or zip file at");
});
