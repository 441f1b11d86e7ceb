import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { cleanEnv } from "../support/app.ts";
import { eventsOf } from "../support/fixture.ts";
import { SAVED_AS } from "../tools/files/support.ts";
import { edit, numbered, reviewing } from "./support.ts";

const TEXT = numbered(20);
const changed = (...lines: number[]) =>
  lines.reduce((text, line) => text.replace(`line ${line}\n`, `agent ${line}\n`), TEXT);

/** One prompt has changed lines 2, 8 and 14 of `f`, and has created `new`. */
async function edited(save = SAVED_AS["UTF-8"], options = {}) {
  const world = await reviewing({ f: save(TEXT) }, options);
  const edits = [2, 8, 14].map((line) => edit("f", `line ${line}\n`, `agent ${line}\n`));
  await world.act(...edits, ["write", { path: "new", content: "made\n" }]);
  return world;
}

describe("keeping and reverting", () => {
  it.each(Object.entries(SAVED_AS).filter(([name]) => !name.endsWith("CR")))(
    "reverts one hunk and keeps the others in a file saved as %s, across a reload",
    async (_, save) => {
      const world = await edited(save);
      await world.revert("f", 0);
      expect(world.bytes("f")).toEqual(save(changed(8, 14)));
      await world.reload();
      expect((await world.describe("f")).hunks).toMatchObject([{ newLine: 7, label: "agent 8" }, { newLine: 13 }]);
      await world.keep("f", 0);
      await world.keep("f", 0);
      expect(await world.listed()).toEqual(["added new"]);
      expect(eventsOf(world.chat, "file-review").map(({ settled }) => settled)).toEqual([false, false, true]);
    },
  );

  it("lets go of a removal whose lines the user has put back, so that no revert doubles them", async () => {
    const world = await reviewing({ f: TEXT });
    await world.act(edit("f", "line 5\nline 6\n", ""), edit("f", "line 14\n", "agent 14\n"));
    writeFileSync(world.path("f"), changed(14));
    expect((await world.describe("f")).hunks).toMatchObject([{ label: "agent 14" }]);
    await world.revert("f");
    expect(world.read("f")).toBe(TEXT);
  });

  it("reverts to what was kept, and compares later edits with that", async () => {
    const world = await edited();
    await world.keep("f", 0);
    await world.edit("f", "agent 2", "again 2");
    expect(await world.review().preview(world.chat, world.path("f"))).toBe(changed(2));
    await world.revert("f");
    expect(world.read("f")).toBe(changed(2));
  });

  it("neither shows nor reverts the user's own edits, between the agent's or after", async () => {
    const world = await edited();
    world.type("f", "line 3\n", "mine\n");
    await world.edit("f", "line 4\n", "agent 4\n");
    await world.keep("f", 0);
    world.type("f", "mine", "still mine");
    expect(await world.describe("f")).toMatchObject({ conflict: false, hunks: [{ label: "agent 4" }, {}, {}] });
    await world.revert("f");
    expect(world.read("f")).toBe(changed(2).replace("line 3\n", "still mine\n"));
  });

  it("does not take text that was typed on the agent's line for the agent's when another hunk is kept", async () => {
    const world = await edited();
    world.type("f", "agent 2", "agent 2 typed");
    await world.keep("f", 1);
    const { restored, left } = await world.revertAll();
    expect([restored, left]).toMatchObject([[world.path("new")], [{ path: world.path("f"), code: "conflict" }]]);
    expect(world.read("f")).toContain("agent 2 typed");
    expect(await world.listed()).toEqual(["modified f"]);
  });

  it.each([
    ["lines added to a new file", "new", "made\n", "made\nmine\n"],
    ["text typed on the agent's line", "f", "agent 2", "agent 2 mine"],
  ])("needs consent to revert a hunk with %s, and can bring the text back", async (_, name, old, typed) => {
    const world = await edited();
    world.type(name, old, typed);
    const before = world.tree();
    await expect(world.revert(name, 0)).rejects.toMatchObject({ code: "conflict" });
    await expect(world.revert(name)).rejects.toMatchObject({ code: "conflict" });
    expect(world.tree()).toEqual(before);
    await world.revert(name, 0, { conflict: true });
    expect(JSON.stringify([...world.tree()[0]])).not.toContain("mine");
    await world.undo();
    expect(world.tree()).toEqual(before);
  });

  it("reverts a hunk that is in no conflict, though another one is", async () => {
    const world = await edited();
    world.type("f", "agent 2", "mine");
    await world.revert("f", 1);
    expect(world.read("f")).toBe(changed(2, 14).replace("agent 2", "mine"));
  });

  it("sees no conflict once the user has taken their typing back", async () => {
    const world = await edited();
    world.type("f", "agent 2", "agent 2 typed");
    await world.keep("f", 1);
    world.type("f", " typed", "");
    await world.revert("f");
    expect(world.read("f")).toBe(changed(8));
  });

  it("leaves a block of the user's that starts as the agent's does", async () => {
    const world = await reviewing({ f: "start\nend\n" });
    await world.edit("f", "end", "/**\n * agent\n */\nend");
    world.type("f", "start\n", "start\n/**\n * mine\n */\n");
    await world.revert("f");
    expect(world.read("f")).toBe("start\n/**\n * mine\n */\nend\n");
  });

  it("refuses a hunk that is no longer as it was shown", async () => {
    const world = await edited();
    const [{ id }] = (await world.describe("f")).hunks;
    await world.edit("f", "agent 2", "again 2");
    await expect(world.review().revert(world.chat, world.path("f"), { hunkId: id })).rejects.toMatchObject({
      code: "stale",
    });
  });

  it("lists no file whose changes cancel out", async () => {
    const world = await reviewing({ f: TEXT });
    await world.act(edit("f", "line 20", "gone"), edit("f", "gone", "line 20"), ["write", { path: "t", content: "x" }]);
    await world.command(() => rmSync(world.path("t")));
    expect(await world.review().pending(world.chat)).toEqual([]);
  });

  it("undoes reverts in turn, around what the user has typed since", async () => {
    const world = await edited();
    await world.revert("f", 0);
    await world.revertAll();
    world.type("f", "line 20", "mine");
    await world.reload();
    await world.undo();
    expect([world.read("f"), world.read("new")]).toEqual([changed(8, 14).replace("line 20", "mine"), "made\n"]);
    world.type("f", "line 2\n", "mine too\n");
    expect((await world.undo()).left).toMatchObject([{ code: "conflict" }]);
    expect(world.read("f")).toContain("mine too");
    await expect(world.undo()).rejects.toThrow("no revert or rewind to undo");
  });
});

describe("rewinding", () => {
  it("restores changed files, removes new ones, and leaves git's state alone", async () => {
    const world = await edited();
    const git = (...args: string[]) => execFileSync("git", args, { cwd: world.workspace, env: cleanEnv(world.home) });
    git("init", "-q");
    git("add", "f");
    const state = () => [readdirSync(world.path(".git"), { recursive: true }), world.bytes(".git/index")];
    const before = state();
    expect(await world.rewind()).toMatchObject({ restored: [world.path("f"), world.path("new")], left: [] });
    expect([world.read("f"), existsSync(world.path("new")), state()]).toEqual([TEXT, false, before]);
  });

  it("keeps the user's later edits, also when they changed every line ending", async () => {
    const world = await edited();
    const asUser = (text: string) => text.replace("line 3\n", "mine\n").replaceAll("\n", "\r\n");
    world.put("f", asUser(world.read("f")));
    await world.rewind();
    expect(world.read("f")).toBe(asUser(TEXT));
  });

  it.each([8, 9])("gives the original and the text typed on line %i after its hunk was reverted", async (line) => {
    const world = await edited();
    await world.revert("f", 1);
    world.type("f", `line ${line}\n`, `line ${line} typed\n`);
    expect((await world.rewind()).left).toEqual([]);
    expect(world.read("f")).toBe(TEXT.replace(`line ${line}\n`, `line ${line} typed\n`));
  });

  it("does not put an earlier prompt's kept changes up for review again", async () => {
    const world = await reviewing({ a: "a\n", b: "b\n" });
    await world.edit("a", "a", "first");
    await world.edit("b", "b", "second");
    await world.review().keepAll(world.chat);
    await world.rewind();
    await world.revertAll();
    expect([world.read("a"), world.read("b")]).toEqual(["first\n", "b\n"]);
  });

  it.each([
    ["changed the same line", (world) => world.type("f", "agent 2", "mine"), /f was changed again in the same place/],
    ["deleted the file", (world) => rmSync(world.path("f")), /f was deleted since/],
  ])("leaves a file whole, in review though it was kept, when the user %s", async (_, interfere, cause) => {
    const world = await edited();
    await world.review().keepAll(world.chat);
    interfere(world);
    const content = () => existsSync(world.path("f")) && world.read("f");
    const before = content();
    expect(await world.rewind()).toMatchObject({ restored: [world.path("new")], left: [{ path: world.path("f") }] });
    expect([content(), (await world.describe("f")).conflict]).toEqual([before, true]);
    expect(eventsOf(world.chat, "notice").at(-1).text).toMatch(cause);
  });

  it("removes the folders that the agent made, but not one that the user has filled or that was there", async () => {
    const world = await reviewing({});
    mkdirSync(world.path("old"));
    await world.act(...["old/a/b/f", "used/f"].map((path): [string, unknown] => ["write", { path, content: "x" }]));
    world.put("used/mine", "mine");
    await world.rewind();
    expect(readdirSync(world.workspace, { recursive: true }).sort()).toEqual(["old", "used", "used/mine"]);
  });
});

describe("a file that the user renames", () => {
  it("stays in review under its new name", async () => {
    const world = await edited();
    renameSync(world.path("f"), world.path("g"));
    expect(await world.listed()).toEqual(["added new", "modified g"]);
    await world.rewind();
    expect([readdirSync(world.workspace), world.read("g")]).toEqual([["g"], TEXT]);
  });

  it("is found in a folder that the editor saw appear", async () => {
    const world = await reviewing({ "dir/f": TEXT });
    await world.edit("dir/f", "line 20", "agent");
    renameSync(world.path("dir"), world.path("other"));
    world.review().moved.sighted(world.path("other"));
    expect(await world.listed()).toEqual(["modified other/f"]);
  });

  it("is not taken for another file with the same text", async () => {
    const world = await edited();
    world.put("copy", "made\n");
    rmSync(world.path("new"));
    await world.rewind();
    expect(world.read("copy")).toBe("made\n");
  });
});

describe("a side chat's changes", () => {
  async function withSideEdit() {
    const world = await edited(undefined, { settings: { "sideChat.access": "inherit" } });
    const side = world.app.sideChats.fork(world.chat);
    await world.callTool("edit", { path: "f", oldText: "line 20", newText: "side" }, side.chat);
    return Object.assign(world, { side });
  }

  it("stay in the parent's review when it closes, and outlast the parent's rewind", async () => {
    const world = await withSideEdit();
    expect((await world.review().describe(world.side.chat, world.path("f"))).hunks).toMatchObject([{ label: "side" }]);
    await world.app.sideChats.close(world.side.id);
    await world.reload();
    await world.rewind();
    expect(await world.review().pending(world.chat)).toMatchObject([{ path: world.path("f"), aside: true }]);
    await world.revertAll();
    expect(world.read("f")).toBe(TEXT);
  });

  it("go with it when it is promoted, and outlive its parent", async () => {
    const world = await withSideEdit();
    const promoted = await world.app.sideChats.promote(world.side.id);
    expect(await world.listed(promoted)).toEqual(["modified f"]);
    expect((await world.describe("f")).hunks).toHaveLength(3);
    await world.app.chats.delete(world.chat.id);
    await world.review().revertAll(promoted);
    expect(world.read("f")).toBe(changed(2, 8, 14));
  });
});
