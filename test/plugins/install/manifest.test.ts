import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { splitArguments } from "../../../src/editor/plugins/split-arguments.ts";
import { PLUGIN_ID, readManifest } from "../../../src/plugins/install/manifest.ts";
import { parseSource } from "../../../src/plugins/install/source.ts";
import { writeFiles } from "../../support/app.ts";
import { scratchFolder } from "./support.ts";

const read = (files, folderName = "folder") => readManifest(scratchFolder(files), "the plugin", folderName);
const withFields = (fields, files = {}) => read({ "index.ts": "", "package.json": JSON.stringify(fields), ...files });
const sandbox = (fields) => ({ wellspring: { sandbox: fields } });

test("a folder with only an entry file is a plugin with Wellspring's defaults", async () => {
  expect(await read({ "index.mjs": "" })).toMatchObject({
    id: "folder",
    version: "0.0.0",
    entry: "index.mjs",
    permissions: ["logger", "fs", "event", "getHost", "shutdown", "agent"],
  });
});

test.each([
  [{ name: "plain" }, { id: "plain" }],
  [{ name: "@team/scoped" }, { id: "scoped" }],
  [{ name: "@team/scoped", wellspring: { name: "local" } }, { id: "local" }],
  [{ name: "Not An Id" }, { id: "folder" }],
  [{ name: ".." }, { id: "folder" }],
  [{ main: "./lib/a.js" }, { entry: join("lib", "a.js") }],
  [{ main: "lib\\a.js" }, { entry: join("lib", "a.js") }],
  [{ main: "missing.js" }, { entry: "index.ts" }],
  [{ main: "index.ts", wellspring: { entry: "lib/a.js" } }, { entry: join("lib", "a.js") }],
  [sandbox({ hostApi: [], profile: "plugin", process: {} }), { permissions: [] }],
  [sandbox({ hostApi: ["fs", "fs"], fs: { read: ["${pluginDir}", "/etc"] } }), { permissions: ["fs"] }],
  [sandbox({ hostApi: [], fs: { write: ["${workspace}"] } }), { permissions: ["workspace:read", "workspace:write"] }],
  [sandbox({ hostApi: ["network"], network: true }), { permissions: ["network", "sockets"] }],
])("%j is read as %j", async (fields, expected) => {
  expect(await withFields(fields, { "lib/a.js": "" })).toMatchObject(expected);
});

test.each([
  [{ version: 1 }, "version:"],
  [{ dependencies: ["a"] }, "dependencies:"],
  [{ wellspring: { apiVersion: 2 } }, "wellspring.apiVersion: Only version 1"],
  [{ wellspring: { name: "../up" } }, "wellspring.name:"],
  [{ wellspring: { entry: "../outside.js" } }, "../outside.js (wellspring.entry) of the plugin is outside"],
  [{ Wellspring: {} }, "Wellspring: Write it as wellspring"],
  [sandbox({ hostAPI: [] }), "wellspring.sandbox.hostAPI: Write it as hostApi"],
  [sandbox({ hostApi: "fs" }), "wellspring.sandbox.hostApi:"],
  [sandbox({ hostApi: ["fs", "Exec"] }), /wellspring\.sandbox\.hostApi\.1: .*"exec"/],
  [sandbox({ fs: { read: ["${Workspace}"] } }), "wellspring.sandbox.fs.read.0: Write it as ${workspace}"],
  [sandbox({ network: "false" }), "wellspring.sandbox.network:"],
  [[], "expected object"],
])("%j is refused with the field's name", async (fields, message) => {
  await expect(withFields(fields)).rejects.toThrow(message);
});

const clean = JSON.stringify({ name: "café", version: "2.0.0", ...sandbox({ hostApi: ["http"] }) }, null, 2);

test.each([
  ["a BOM", `\ufeff${clean}`],
  ["CRLF", clean.replaceAll("\n", "\r\n")],
  ["empty lines", `\n\n${clean}\n\n`],
])("a manifest with %s gives the same result", async (_name, text) => {
  const saved = await read({ "index.ts": "", "package.json": text });
  expect(saved).toEqual(await read({ "index.ts": "", "package.json": clean }));
});

test.each([
  ["in UTF-16", { "package.json": Buffer.from(`\ufeff${clean}`, "utf16le") }, "not valid UTF-8 JSON"],
  ["in Latin-1", { "package.json": Buffer.from(clean, "latin1") }, "not valid UTF-8 JSON"],
  ["with a trailing comma", { "package.json": '{"name": "a",}' }, /not valid UTF-8 JSON.*position 13/],
  ["that is empty", { "package.json": "" }, "not valid UTF-8 JSON"],
  ["of 2 MiB", { "package.json": " ".repeat(2 << 20) }, "larger than 1 MiB"],
  ["that Notepad has named", { "package.json.txt": clean }, "Rename package.json.txt"],
])("a manifest %s is refused with the cause", async (_name, files, message) => {
  await expect(read({ "index.ts": "", ...files })).rejects.toThrow(message);
});

test("a missing entry, an entry that links outside and a missing id are each named", async () => {
  await expect(read({ "package.json": '{"main":"gone.js"}' })).rejects.toThrow("gone.js (main), index.ts");
  await expect(read({ "index.ts": "" }, "my plugin")).rejects.toThrow("Set name in package.json");
  const folder = scratchFolder({ "outside.ts": "", "plugin/readme": "" });
  symlinkSync("../outside.ts", join(folder, "plugin/index.ts"));
  await expect(readManifest(join(folder, "plugin"), "it", "it")).rejects.toThrow("outside its folder");
});

test("any JSON gives a manifest with a safe id, or an error of ours", async () => {
  const folder = scratchFolder({ "index.ts": "" });
  const any = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.string({ unit: fc.constantFrom(..."a./\\@\0 ") }));
  const some = (fields) => fc.record(fields, { requiredKeys: [] });
  const manifests = some({ name: any, main: any, wellspring: some({ name: any, entry: any, sandbox: any }) });
  const holds = fc.asyncProperty(manifests, async (fields) => {
    writeFiles(folder, { "package.json": JSON.stringify(fields) });
    await readManifest(folder, "it", "it").then(
      ({ id, entry }) => expect([PLUGIN_ID.test(id), entry]).toEqual([true, "index.ts"]),
      (error) => expect(error.code).toBe("bad-manifest"),
    );
  });
  await fc.assert(holds, { seed: 5, numRuns: 300 });
});

const places = { cwd: "/project", home: "/home/me", examples: "/extension/examples" };

test.each([
  ["example:todos", { origin: "example:todos", path: "/extension/examples/todos" }],
  ["npm:tool", { origin: "npm:tool", spec: "tool@latest" }],
  [" NPM: @team/tool@^1.2 ", { origin: "npm:@team/tool", spec: "@team/tool@^1.2" }],
  ["github:Team/Tool@v1.0", { origin: "github:team/tool", repository: "Team/Tool", ref: "v1.0" }],
  ["https://github.com/team/tool.git", { origin: "github:team/tool", ref: undefined }],
  ['"/a folder/tool/"', { kind: "path", origin: "/a folder/tool" }],
  ["tools/one.zip", { origin: "/project/tools/one.zip" }],
  ["~/tool", { origin: "/home/me/tool" }],
  ["file:///a%20b", { origin: "/a b" }],
])("the source %j is understood", (typed, expected) => {
  expect(parseSource(typed, places)).toMatchObject(expected);
});

test.each([
  "",
  "npm:",
  "npm:--flag",
  "npm:../up",
  "npm:a@file:b",
  "npm:a@b.tgz",
  "github:one",
  "github:a/..",
  "ftp://a/b",
])("the source %j is refused", (typed) => expect(() => parseSource(typed, places)).toThrow("is not a plugin's source"));

test("typed arguments are split at spaces outside quotes", () => {
  expect(splitArguments(` a "b c" --to='d "e"' "" C:\\f `)).toEqual(["a", "b c", '--to=d "e"', "", "C:\\f"]);
  expect(splitArguments('a "b')).toBeUndefined();
  const words = fc.array(fc.string().filter((word) => !word.includes('"')));
  const holds = fc.property(words, (given) => {
    expect(splitArguments(given.map((word) => `"${word}"`).join(" "))).toEqual(given);
  });
  fc.assert(holds, { seed: 5 });
});
