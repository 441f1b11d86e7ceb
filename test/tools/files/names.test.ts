import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { MAX_IMAGES } from "../../../src/protocol/view-constants.ts";
import { writeFiles } from "../../support/app.ts";
import { workspaceWith } from "./support.ts";

const typed = (world, text: string) => world.app.intake.take(world.chat, { text }, { mention: () => undefined });

describe("a glob", () => {
  const names = [".env", "a.ts", "a.gen.ts", "src/b.ts", "src/b.gen.ts", "src/(x)/c.md", "dist/d.ts", "src/in/e.tsx"];
  const files = { ".gitignore": "*.gen.ts\n.env\ndist\n", ...Object.fromEntries(names.map((name) => [name, "word"])) };

  it.each([
    ["*.ts", "a.ts src/b.ts"],
    ["*.*", "a.ts src/(x)/c.md src/b.ts src/in/e.tsx"],
    ["**", "a.ts src/(x)/c.md src/b.ts src/in/e.tsx"],
    ["{.env,dist,a.*}", "a.ts"],
    ["/*.ts", "a.ts"],
    ["./src/*", "src/b.ts"],
    ["src/", "src/(x)/c.md src/b.ts src/in/e.tsx"],
    ["src/**/*.{ts,tsx}", "src/b.ts src/in/e.tsx"],
    ["{src/in/**,dist/**}", "src/in/e.tsx"],
    ["src/(x)/[a-c].m?", "src/(x)/c.md"],
    ["!*.ts*", "src/(x)/c.md"],
  ])("%s narrows a search and a listing, and lets in nothing that is ignored", async (glob, expected) => {
    const world = await workspaceWith(files);
    const lines = async (args) => (await world.callTool("search", { glob, ...args })).text.split("\n");
    expect(await lines({ pattern: "word" })).toEqual(expected.split(" ").map((name) => `${name}:1:word`));
    expect((await lines({})).filter((name) => name !== ".gitignore")).toEqual(expected.split(" "));
  });
});

describe("a name that looks the same", () => {
  it.each([
    ["re\u0301sume\u0301.md", "résumé.md"],
    ["résumé.md", "re\u0301sume\u0301.md"],
    ["Shot 9.41\u202fAM.txt", "Shot 9.41 AM.txt"],
    ["it\u2019s\u00a0a\u2011b\u200b.md", "it's a-b.md"],
  ])("%j is the file %j for every tool, also as a folder", async (stored, given) => {
    const world = await workspaceWith({ [`${stored}/${stored}`]: "one" });
    const path = `${given}/${given}`;
    expect((await world.callTool("read", { path })).text).toBe("1\tone");
    expect((await world.callTool("search", { pattern: "one", path })).text).toContain(":1:one");
    expect((await world.callTool("search", { glob: given })).text).toBe(`${stored}/${stored}`);
    expect((await world.app.files.attach(world.app.workspace, path)).text).toBe("1\tone");
    await world.callTool("write", { path, content: "two" });
    await world.edit(path, "two", "three");
    await world.callTool("write", { path: `${given}/new`, content: "" });
    expect(readdirSync(world.workspace, { recursive: true }).sort()).toEqual(
      [stored, `${stored}/${stored}`, `${stored}/new`].sort(),
    );
    expect(world.read(`${stored}/${stored}`)).toBe("three");
  });

  it("is not guessed when there are two, and the exact name comes first", async () => {
    const world = await workspaceWith({ "a\u00a0b": "1", "a\u202fb": "2", "x\u00b2": "3" });
    const read = async (path: string) => (await world.callTool("read", { path })).text;
    expect(await read("a\u202fb")).toBe("1\t2");
    expect(await read("a b")).toContain("look like a b: a\\u00a0b, a\\u202fb.");
    expect(await read("x2")).toContain("There is no file");
  });
});

describe("a large tree", () => {
  const packages = Array.from({ length: 100 }, (_, at) => `packages/p${at}/`);
  const names = packages.flatMap((folder) => Array.from({ length: 12 }, (_, at) => `${folder}src/f${at}.ts`));
  const files = Object.fromEntries(["README.md", ...names].map((name) => [name, "word\n"]));
  const counted = (lines: string[]) =>
    lines.reduce((sum, line) => sum + Number(/\((\d+) (more )?files?\)$/.exec(line)?.[1] ?? 1), 0);

  it("is listed, mentioned and searched with every package in view", async () => {
    const world = await workspaceWith(files);
    const listing = (await world.callTool("search", {})).text.split("\n");
    const mention = (await world.app.files.attach(world.app.workspace, "packages/")).text.split("\n");
    const matches = (await world.callTool("search", { pattern: "word" })).text.split("\n");
    for (const lines of [listing, mention, matches])
      expect(packages.filter((folder) => !lines.some((line) => line.startsWith(folder)))).toEqual([]);
    expect([listing.pop(), mention.pop()]).toEqual([
      expect.stringMatching(/^\[1201 files/),
      expect.stringMatching(/^\[1200 f/),
    ]);
    expect([counted(listing), counted(mention)]).toEqual([1201, 1200]);
    expect([listing.length <= 500, mention.length <= 300, matches.length]).toEqual([true, true, 201]);
  });

  it("shows the start of a folder that is too wide", async () => {
    const world = await workspaceWith(
      Object.fromEntries(names.map((name) => [`flat/${name.replaceAll("/", "-")}`, ""])),
    );
    const listing = (await world.callTool("search", {})).text.split("\n").slice(0, -1);
    expect([listing.length, counted(listing), listing.at(-1)]).toEqual([500, 1200, "flat/… (701 more files)"]);
  });
});

describe("a mentioned image", () => {
  const png = Buffer.from("89504e470d0a1a0a0000000d", "hex");

  it("reaches the model as an image", async () => {
    const world = await workspaceWith({ "shot.png": png });
    world.model.script("Seen.");
    await (await typed(world, "What is in @shot.png?")).turn;
    expect(world.model.requests[0].messages.at(-1).content).toContainEqual({
      type: "image_url",
      image_url: { url: `data:image/png;base64,${png.toString("base64")}` },
    });
  });

  it("counts towards the images of a prompt", async () => {
    const names = Array.from({ length: MAX_IMAGES + 1 }, (_, at) => `${at}.png`);
    const world = await workspaceWith(Object.fromEntries(names.map((name) => [name, png])));
    await expect(typed(world, `@${names.join(" @")}`)).rejects.toThrow(`${MAX_IMAGES} images`);
  });
});

it("every file tool, mention and listing covers all workspace folders, and each file once", async () => {
  const world = await workspaceWith({
    "a.ts": "word",
    ".gitignore": "vendor",
    "vendor/v.ts": "word",
    "in/i.ts": "word",
  });
  const api = join(world.base, "api");
  writeFiles(api, { "src/b.ts": "word", ".gitignore": "*.gen.ts", "c.gen.ts": "word", "AGENTS.md": "Be brief." });
  world.ports.workspace.folders = () => [world.workspace, api, world.path("vendor"), world.path("in")];
  const { files, workspace } = world.app;
  const text = async (name: string, args) => (await world.callTool(name, args)).text;
  const all = [`${api}/src/b.ts`, "a.ts", "in/i.ts", "vendor/v.ts"];
  expect(await text("search", { glob: "*.ts" })).toBe(all.join("\n"));
  expect(await text("search", { pattern: "word" })).toBe(all.map((name) => `${name}:1:word`).join("\n"));
  expect(await text("search", { pattern: "word", path: "in" })).toBe("in/i.ts:1:word");
  expect((await files.suggest(workspace, ".ts")).sort()).toEqual(all);
  expect((await files.suggest(workspace, "api"))[0]).toBe(`${api}/`);
  expect(await files.suggest(workspace, `${api}/src/b`)).toEqual([all[0]]);
  for (const mention of ["api/src/b.ts", "src/b.ts:1"])
    expect((await files.attach(workspace, mention)).text).toBe(`[This is ${all[0]}.]\n1\tword`);
  expect(await text("read", { path: "src/b.ts" })).toBe(`There is no file src/b.ts. The workspace has ${all[0]}.`);
  expect(await text("edit", { path: all[0], oldText: "word", newText: "new" })).toContain("Be brief.");
  expect(readFileSync(all[0], "utf8")).toBe("new");
});
