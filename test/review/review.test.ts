import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Snapshots } from "../../src/review/snapshots.ts";
import { cleanEnv } from "../support/app.ts";
import { root } from "../support/paths.ts";
import { SAVED_AS, workspaceWith } from "../tools/files/support.ts";

const TEXT = "one\ntwo\nthree\nfour\nfive\n";

/** The agent has changed the first and the last line. */
async function edited(save = SAVED_AS["UTF-8"]) {
  const world = await workspaceWith({ f: save(TEXT) });
  await world.edit("f", "one", "1");
  await world.edit("f", "five", "5");
  const path = world.path("f");
  return Object.assign(world, {
    describe: () => world.app.files.review.describe(world.chat, path),
    keep: (hunkId?: string) => world.app.files.review.keep(world.chat, path, hunkId),
    revert: (options?: object) => world.app.files.review.revert(world.chat, path, options),
    undo: () => world.app.files.undo(world.chat.events()),
  });
}

describe("review", () => {
  it.each(Object.entries(SAVED_AS).filter(([name]) => !name.endsWith("CR")))(
    "reverts one hunk and keeps the other in a file saved as %s, across a reload",
    async (_, save) => {
      const world = await edited(save);
      await world.revert({ hunkId: (await world.describe()).hunks[0].id });
      expect(world.bytes("f")).toEqual(save(TEXT.replace("five", "5")));
      await world.reload();
      const { hunks } = await world.describe();
      expect(hunks).toMatchObject([{ newLine: 4 }]);
      await world.keep(hunks[0].id);
      expect(world.app.files.review.paths(world.chat)).toEqual([]);
    },
  );

  it("reverts to what was kept, and compares later edits with that", async () => {
    const world = await edited();
    await world.keep((await world.describe()).hunks[0].id);
    await world.edit("f", "three", "3");
    expect((await world.describe()).hunks.map(({ added }) => added)).toEqual([["3\n"], ["5\n"]]);
    await world.revert();
    expect(world.read("f")).toBe(TEXT.replace("one", "1"));
  });

  it("neither shows nor reverts the user's own edits, between the agent's or after", async () => {
    const world = await edited();
    world.put("f", world.read("f").replace("two", "mine"));
    await world.edit("f", "four", "4");
    await world.keep((await world.describe()).hunks[0].id);
    world.put("f", world.read("f").replace("mine", "still mine"));
    expect(await world.describe()).toMatchObject({ conflict: false, hunks: [{ added: ["4\n", "5\n"] }] });
    await world.revert();
    expect(world.read("f")).toBe("1\nstill mine\nthree\nfour\nfive\n");
  });

  it("reverts a line that the user changed too only when forced", async () => {
    const world = await edited();
    world.put("f", world.read("f").replace("1", "1 and mine"));
    await expect(world.revert()).rejects.toMatchObject({ code: "conflict" });
    expect(world.read("f")).toContain("1 and mine");
    await world.revert({ force: true });
    expect(world.read("f")).toBe(TEXT);
  });

  it("refuses a hunk that is no longer as it was shown", async () => {
    const world = await edited();
    const [{ id }] = (await world.describe()).hunks;
    await world.edit("f", "1", "I");
    await expect(world.revert({ hunkId: id })).rejects.toMatchObject({ code: "stale" });
  });
});

describe("undo", () => {
  it("restores changed files, removes new ones, and leaves git's state alone", async () => {
    const world = await workspaceWith({ f: TEXT });
    const git = (...args: string[]) => execFileSync("git", args, { cwd: world.workspace, env: cleanEnv(world.home) });
    git("init", "-q");
    git("add", "f");
    const state = () => [readdirSync(world.path(".git"), { recursive: true }), world.bytes(".git/index")];
    const before = state();
    await world.edit("f", "two", "2");
    await world.callTool("write", { path: "new", content: "x" });
    expect(await world.app.files.undo(world.chat.events())).toEqual({
      restored: [world.path("f"), world.path("new")],
      conflicts: [],
    });
    expect([world.read("f"), existsSync(world.path("new")), state()]).toEqual([TEXT, false, before]);
  });

  it("keeps the user's later edits, also when they changed every line ending", async () => {
    const world = await edited();
    world.put("f", world.read("f").replace("two", "mine").replaceAll("\n", "\r\n"));
    expect((await world.undo()).conflicts).toEqual([]);
    expect(world.read("f")).toBe("one\r\nmine\r\nthree\r\nfour\r\nfive\r\n");
  });

  it("finishes what a revert of one hunk began", async () => {
    const world = await edited();
    await world.revert({ hunkId: (await world.describe()).hunks[0].id });
    expect((await world.undo()).conflicts).toEqual([]);
    expect(world.read("f")).toBe(TEXT);
  });

  it.each([
    ["changed the same line", (world) => world.put("f", world.read("f").replace("5", "6"))],
    ["deleted the file", (world) => rmSync(world.path("f"))],
    ["lost the snapshots", (world) => rmSync(join(world.storage, "snapshots"), { recursive: true })],
  ])("leaves the file whole and names it when the user %s", async (_, interfere) => {
    const world = await edited();
    interfere(world);
    const content = () => existsSync(world.path("f")) && world.read("f");
    const before = content();
    expect(await world.undo()).toEqual({ restored: [], conflicts: [world.path("f")] });
    expect(content()).toBe(before);
  });
});

describe("the snapshot store", () => {
  it("opens version 1, and drops copies that were not used for 60 days", async () => {
    const { storage } = await workspaceWith({});
    cpSync(join(root, "test/fixtures/snapshots"), join(storage, "snapshots"), { recursive: true });
    const folder = join(storage, "snapshots/v1");
    const [name] = readdirSync(folder);
    const snapshots = new Snapshots(storage);
    expect(`${await snapshots.get(name)}`).toBe("kept\n");
    utimesSync(join(folder, name), 0, 0);
    const fresh = await snapshots.put(Buffer.from("fresh"));
    await expect.poll(() => readdirSync(folder)).toEqual([fresh]);
    expect(readFileSync(join(folder, fresh), "utf8")).toBe("fresh");
    await expect(snapshots.get(name)).rejects.toThrow("kept for 60 days");
  });
});
