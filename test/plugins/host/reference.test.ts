import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { definitions, reference } from "../../../scripts/lib/plugin-reference.ts";
import { HOOK_NAMES } from "../../../src/plugins/protocol/calls.ts";
import { root } from "../../support/paths.ts";
import { pluginWorld } from "./support.ts";

const page = join(root, "docs/plugin-api.md");
const types = join(root, "media/plugin-types/outrigger.d.ts");
const read = (path: string) => readFileSync(path, "utf8");

test("the reference is what the method table gives, and names every hook", async () => {
  await expect(reference(read(page))).toMatchFileSnapshot(page);
  expect(HOOK_NAMES.filter((name) => !read(page).includes(`| \`${name}\``))).toEqual([]);
});

test("the type definitions are what the method table gives", async () => {
  await expect(definitions(read(types), read(join(root, "src/protocol/hooks.ts")))).toMatchFileSnapshot(types);
});

test("the type definitions compile by themselves", () => {
  const tsc = [
    join(root, "node_modules/typescript/bin/tsc"),
    "--ignoreConfig",
    "--noEmit",
    "--strict",
    "--types",
    "",
    types,
  ];
  expect(spawnSync(process.execPath, tsc, { encoding: "utf8" })).toMatchObject({ stdout: "", status: 0 });
});

test("each value that the types promise exists in the sandbox", async () => {
  const hostModule = read(types).split("\n}\n")[0];
  const promised = [...hostModule.matchAll(/^ {2}export (?:const|class|function) (\w+)/gm)].map(([, name]) => name);
  const plugin = await (await pluginWorld()).add("demo");
  expect(promised.length).toBeGreaterThan(50);
  expect(await plugin.run(({ host }) => Object.keys(host))).toEqual(expect.arrayContaining(promised));
});
