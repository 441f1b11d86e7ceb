// What the ledger does with changes that it is told of afterwards.
import * as fs from "node:fs";
import { describe, expect, it } from "vitest";
import { planRewind } from "../../src/chat/rewind.ts";
import { MAX_UNGROUPED_FILES } from "../../src/review/limits.ts";
import { MAX_COVERED_FILE_BYTES, MAX_COVERED_FILES } from "../../src/review/recorder.ts";
import { testApp } from "../support/fixture.ts";
import { numbered, reviewing } from "./support.ts";

const FILES = { text: numbered(5), "dir/inner": "inner\n", image: Buffer.from([0, 1, 2, 255]), empty: "" };

describe.each<[string, (path: (name: string) => string) => void, string[]]>([
  ["a deletion", (path) => fs.rmSync(path("dir"), { recursive: true }), ["deleted dir/inner"]],
  ["an empty file's deletion", (path) => fs.rmSync(path("empty")), ["deleted empty"]],
  ["a rename", (path) => fs.renameSync(path("text"), path("moved")), ["renamed moved"]],
  ["a folder's rename", (path) => fs.renameSync(path("dir"), path("other")), ["renamed other/inner"]],
  ["a move over a file", (path) => fs.renameSync(path("text"), path("image")), ["deleted text", "modified image"]],
  [
    "a rename with an edit",
    (path) => {
      fs.rmSync(path("text"));
      fs.writeFileSync(path("moved"), numbered(6));
      fs.writeFileSync(path("unlike"), numbered(2));
    },
    ["added unlike", "renamed moved"],
  ],
  ["a mode", (path) => fs.chmodSync(path("text"), 0o755), ["modified text"]],
  ["a binary edit", (path) => fs.appendFileSync(path("image"), Buffer.from([254])), ["modified image"]],
  ["a new link", (path) => fs.symlinkSync("/nowhere", path("link")), ["added link"]],
  ["a byte order mark", (path) => fs.writeFileSync(path("text"), `\uFEFF${numbered(5)}`), ["modified text"]],
  ["line endings", (path) => fs.writeFileSync(path("text"), numbered(5).replaceAll("\n", "\r\n")), ["modified text"]],
  [
    "an edit that ends read-only",
    (path) => {
      fs.appendFileSync(path("text"), "more\n");
      fs.chmodSync(path("text"), 0o444);
    },
    ["modified text"],
  ],
  [
    "a link in a file's place",
    (path) => {
      fs.rmSync(path("text"));
      fs.symlinkSync("image", path("text"));
    },
    ["modified text"],
  ],
  [
    "a folder in a file's place",
    (path) => {
      fs.rmSync(path("text"));
      fs.mkdirSync(path("text/deep"), { recursive: true });
      fs.writeFileSync(path("text/deep/f"), "f");
    },
    ["added text/deep/f", "deleted text"],
  ],
  [
    "a link in a folder's place",
    (path) => {
      fs.rmSync(path("dir"), { recursive: true });
      fs.symlinkSync("..", path("dir"));
    },
    ["added dir", "deleted dir/inner"],
  ],
])("%s", (_, work, listed) => {
  it.each(["revertAll", "rewind"])("is listed, taken back by %s, and brought back by an undo", async (way) => {
    const world = await reviewing(FILES);
    const before = world.tree();
    await world.command(() => work(world.path));
    const after = world.tree();
    expect(await world.listed()).toEqual(listed);
    expect((await world[way]()).left).toEqual([]);
    expect([world.tree(), await world.listed()]).toEqual([before, []]);
    expect((await world.undo()).left).toEqual([]);
    expect([world.tree(), await world.listed()]).toEqual([after, listed]);
    await world.review().keepAll(world.chat);
    expect([world.tree(), await world.listed()]).toEqual([after, []]);
  });
});

describe("a rename", () => {
  it.each([false, true])("takes earlier and later edits along (review looked meanwhile: %s)", async (looked) => {
    const world = await reviewing(FILES);
    await world.edit("text", "line 1", "agent");
    const { changes } = await world.command(async () => {
      fs.renameSync(world.path("text"), world.path("moved"));
      if (looked) await world.listed();
    });
    expect(changes).toMatchObject([{ status: "renamed", from: world.path("text") }]);
    world.type("moved", "line 5", "mine");
    expect(await world.describe("moved")).toMatchObject({ from: world.path("text"), hunks: [{ label: "agent" }] });
    await world.revert("moved");
    expect([world.read("text"), fs.existsSync(world.path("moved"))]).toEqual([`${numbered(4)}mine\n`, false]);
  });

  it("is not taken back over a file that the user has put in the old place", async () => {
    const world = await reviewing(FILES);
    await world.command(() => fs.renameSync(world.path("text"), world.path("moved")));
    world.put("text", "mine");
    await expect(world.revert("moved")).rejects.toThrow(/Something else is now at .*text/);
    expect([world.read("text"), await world.listed()]).toEqual(["mine", ["renamed moved"]]);
  });
});

it("removes an empty folder that a command made, and makes it again", async () => {
  const world = await reviewing({});
  await world.command(() => fs.mkdirSync(world.path("a/b"), { recursive: true }));
  await world.rewind();
  expect(fs.readdirSync(world.workspace)).toEqual([]);
  await world.undo();
  expect(fs.existsSync(world.path("a/b"))).toBe(true);
});

it("restores nothing through a folder that the user has replaced by a link", async () => {
  const world = await reviewing(FILES);
  await world.command(() => fs.rmSync(world.path("dir"), { recursive: true }));
  fs.symlinkSync(world.home, world.path("dir"));
  expect((await world.rewind()).left).toMatchObject([{ code: "moved" }]);
  expect(fs.readdirSync(world.home)).toEqual([]);
});

it("takes back a change of uncertain author only with consent", async () => {
  const world = await reviewing(FILES);
  await world.command(() => world.type("text", "line 1", "whose?"), { certain: false, title: "npm run watch" });
  expect(await planRewind(world.review(), world.chat)).toMatchObject({ uncertain: [world.path("text")] });
  await expect(world.revert("text", 0)).rejects.toThrow(/while “npm run watch” ran, but you or another program/);
  expect((await world.rewind()).left).toMatchObject([{ code: "uncertain" }]);
  expect(await world.describe("text")).toMatchObject({ uncertain: true, authors: ["npm run watch"] });
  await world.revert("text", undefined, { uncertain: true });
  expect(world.read("text")).toBe(numbered(5));
});

describe("what others wrote while a command ran", () => {
  const save = async (window, name: string, text: string) => {
    const saved = async () => ({ path: window.path(name), bytes: Buffer.from(text) });
    await window.app.files.ledger.editorSaves("begun", saved);
    window.put(name, text);
    await window.app.files.ledger.editorSaves("done", saved);
  };

  it("is not the command's, in this window or another", async () => {
    const world = await reviewing({ a: "a\n", b: "b\n", c: "c\n", "gone/d": "d\n" });
    const other = await reviewing({}, { base: world.base });
    const { changes } = await world.command(async () => {
      await save(world, "a", "mine\n");
      await save(other, "b", "mine\n");
      await other.edit("c", "c", "another chat");
      await world.app.files.ledger.editorMoves("gone", world.path("gone"));
      await world.app.files.ledger.editorMoves("arrived", world.path("come"));
      fs.renameSync(world.path("gone"), world.path("come"));
    });
    expect(changes).toEqual([]);
  });

  it("is kept when the command then changes the same file", async () => {
    const world = await reviewing(FILES);
    await world.command(async () => {
      await save(world, "text", `${numbered(5)}mine\n`);
      world.put("text", "overwritten\n");
    });
    await world.rewind();
    expect(world.read("text")).toBe(`${numbered(5)}mine\n`);
  });

  it("makes the author uncertain where only another window knows the text", async () => {
    const world = await reviewing(FILES);
    const other = await reviewing({}, { base: world.base });
    await world.command(async () => {
      await save(other, "text", `${numbered(5)}mine\n`);
      world.type("text", "line 1", "command");
    });
    expect((await world.rewind()).left).toMatchObject([{ code: "uncertain" }]);
  });
});

it("undoes a change beneath unsaved text on disk, and leaves the editor alone", async () => {
  const document = { bytes: Buffer.from("typed\n"), since: Date.now() - 60_000, save: () => expect.unreachable() };
  const world = await reviewing(FILES, { ports: { documents: { unsaved: async () => document } } });
  await world.command(() => world.type("text", "line 1", "command"));
  expect(await world.listed()).toEqual(["modified text"]);
  await world.rewind();
  expect(world.read("text")).toBe(numbered(5));
});

it("tells the model of an ignored file's revert by its name alone", async () => {
  const world = await reviewing({ ".env": "KEY=made-up-secret\n" });
  await world.command(() => fs.rmSync(world.path(".env")));
  await world.rewind();
  await world.undo();
  await world.revertAll();
  await world.chat.send({ text: "And now?" });
  expect(world.read(".env")).toBe("KEY=made-up-secret\n");
  expect(JSON.stringify([world.model.requests, world.chat.log.range(1)])).not.toContain("made-up-secret");
});

it.each([
  [MAX_UNGROUPED_FILES, 0],
  [MAX_UNGROUPED_FILES + 1, MAX_UNGROUPED_FILES],
])("of a call's %i files, %i are in a group, and one that an edit changed too is not", async (count, grouped) => {
  const world = await reviewing({});
  await world.command(() => Array.from({ length: count }, (_, at) => world.put(`f${at}`, `${at}\n`)), { title: "fmt" });
  await world.edit("f0", "0", "edited");
  const pending = await world.review().pending(world.chat);
  expect([pending.length, pending.filter(({ group }) => group?.title === "fmt").length]).toEqual([count, grouped]);
});

it("tells views once of a revert of many files", async () => {
  const world = await reviewing({});
  await world.command(() => Array.from({ length: 30 }, (_, at) => world.put(`f${at}`, `${at}\n`)));
  const heard: number[] = [];
  const watch = world.review().watch(world.chat, (paths) => heard.push(paths.length));
  await world.revertAll().finally(() => watch.dispose());
  expect(heard).toEqual([30]);
});

describe("past a limit", () => {
  const version = (size: number, read = async () => Buffer.from("x")) => ({ kind: "file", mode: 0o644, size, read });

  it("names the files that are not covered, and why, also in a rewind", async () => {
    const world = await reviewing({ small: "x" });
    await world.chat.send({ text: "Run it." });
    const author = { chatId: world.chat.id, callId: "", title: "Command", certain: true };
    const { changes, notCovered } = await world.app.files.ledger.record(author, [
      { path: world.path("huge"), before: version(MAX_COVERED_FILE_BYTES + 1) },
      { path: world.path("locked"), before: version(2, () => Promise.reject(new Error("EACCES"))) },
      { path: world.path("small"), after: version(1) },
    ]);
    expect(changes).toMatchObject([{ path: world.path("small") }]);
    expect(notCovered.map(({ reason }) => reason)).toEqual([
      "it is larger than 100 MiB",
      "it could not be copied: EACCES",
    ]);
    expect((await planRewind(world.review(), world.chat)).lasting).toBe(
      "There is no copy to restore huge, locked from.",
    );
  });

  it("covers what was there before ahead of new files", { timeout: 120_000 }, async () => {
    const { app, chat, workspace } = await testApp();
    const added = Array.from({ length: MAX_COVERED_FILES }, (_, at) => ({
      path: `${workspace}/${at}`,
      after: version(1),
    }));
    const deleted = { path: `${workspace}/mine`, before: version(4, async () => Buffer.from("mine")) };
    const author = { chatId: chat.id, callId: "", title: "Command", certain: true };
    const { changes, notCovered } = await app.files.ledger.record(author, [...added, deleted]);
    expect([changes.length, changes[0].path]).toEqual([MAX_COVERED_FILES, deleted.path]);
    expect(notCovered).toEqual([{ path: added.at(-1).path, reason: "the call changed more than 20,000 files" }]);
  });
});

it("brings back a file that one call made and another deleted, when the user had written in it", async () => {
  const world = await reviewing({});
  await world.command(() => world.put("notes", "made\n"));
  world.put("notes", "made\nmine\n");
  await world.command(() => fs.rmSync(world.path("notes")));
  await world.rewind(0);
  expect(world.read("notes")).toContain("mine\n");
  await world.undo();
  expect(fs.existsSync(world.path("notes"))).toBe(false);
});
