import { execFileSync } from "node:child_process";
import { chmodSync, linkSync, lstatSync, mkdirSync, readdirSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { writeFiles } from "../../support/app.ts";
import { SAVED_AS, workspaceWith } from "./support.ts";

describe("edit", () => {
  it.each([
    ["CRLF", "a\r\nb\r\nc", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc"],
    ["mixed endings", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nC\nd", "A\r\nb\nC\r\nd\n"],
    ["CRLF in the arguments", "a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n"],
    ["a last line without an ending", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["a match that starts at a line's end", "a\r\nb\r\n", "\nb", "", "a\r\n"],
    ["dollar patterns", "x = 1\n", "1", "$& $1 $$", "x = $& $1 $$\n"],
    ["an empty file", "", "", "a\n", "a\n"],
  ])("changes only the text named, with %s", async (_, before, oldText, newText, after) => {
    const world = await workspaceWith({ f: before });
    expect(await world.edit("f", oldText, newText)).toMatchObject({ ok: true, text: "Edited f." });
    expect(world.read("f")).toBe(after);
  });

  it.each(Object.entries(SAVED_AS))("reads, edits and rewrites a file saved as %s in that form", async (_, save) => {
    const world = await workspaceWith({ f: save("één\n日本 😀\nend\n") });
    expect((await world.callTool("read", { path: "f" })).text).toBe("1\téén\n2\t日本 😀\n3\tend");
    await world.edit("f", "één\n日本", "één\nnew ü\n中国");
    expect(world.bytes("f")).toEqual(save("één\nnew ü\n中国 😀\nend\n"));
    await world.callTool("write", { path: "f", content: "all\nnew\n" });
    expect(world.bytes("f")).toEqual(save("all\nnew\n"));
  });

  it("keeps the bytes of a file that is not Unicode, and refuses what it cannot hold", async () => {
    const latin = (text: string) => Buffer.from(text, "latin1");
    const world = await workspaceWith({ west: latin("café \x80\r\nx\r\n"), sjis: latin("\x93\xfa\x96\x7b\nx\n") });
    expect((await world.callTool("read", { path: "west" })).text).toMatch(/café[\s\S]*not UTF-8/);
    await world.edit("west", "x", "à");
    await world.edit("sjis", "x", "y");
    expect((await world.edit("west", "à", "日")).text).toContain('"日" cannot be written');
    expect((await world.edit("sjis", "y", "é")).text).toContain('"é" cannot be written');
    expect(world.bytes("west")).toEqual(latin("café \x80\r\nà\r\n"));
    expect(world.bytes("sjis")).toEqual(latin("\x93\xfa\x96\x7b\ny\n"));
  });

  it.each([
    ["all:\n\techo a\n", "all:\n    echo a", /Line 2 has a tab where oldText has spaces[\s\S]*\n2\t\techo a/],
    ["all:\n\techo a\n", "    echo a", /Line 2 has a tab[\s\S]*\n2\t\techo a/],
    ["one  \ntwo\n", "one\ntwo", /Line 1 differs in the white space at its end/],
    [`${"x\n".repeat(50)}const total = sum(items);\n`, "const total = sum(item);", /\n51\tconst total = sum\(items\);/],
    ["alpha\nbeta\n", "1\talpha", /Leave out the line numbers/],
    ["a\nb\na\n", "a", /more than once \(lines 1, 3\)/],
    ["aaa", "aa", /more than once/],
    ["a\n", "", /oldText is empty/],
    ["a\0b", "a", /f is a binary file of 3 bytes/],
  ])("leaves %j alone and explains why %j does not fit", async (before, oldText, message) => {
    const world = await workspaceWith({ f: before });
    expect(await world.edit("f", oldText, "z")).toMatchObject({ ok: false, text: expect.stringMatching(message) });
    expect(world.read("f")).toBe(before);
  });

  it("makes all the edits of one reply, in order", async () => {
    const lines = Array.from({ length: 40 }, (_, index) => `<${index}>\r\n`);
    const world = await workspaceWith({ f: lines.join("") });
    const calls = lines.map((_, index) => ["edit", { path: "f", oldText: `<${index}>`, newText: `[${index}]` }]);
    world.model.script({ calls: [...calls, ["edit", { path: "f", oldText: "]", newText: ")", replaceAll: true }]] });
    await world.chat.send({ text: "Go" });
    expect(world.read("f")).toBe(lines.map((_, index) => `[${index})\r\n`).join(""));
    expect(world.model.results().at(-1)).toBe("Edited f in 40 places.");
  });

  it("edits one line of a 20 MB file, and shows only that", async () => {
    const half = "0123456789abcdefgh\r\n".repeat(500_000);
    const world = await workspaceWith({ f: `${half}needle\r\n${half}` });
    const { detail } = await world.edit("f", "needle", "thread");
    expect(world.read("f") === `${half}thread\r\n${half}`).toBe(true);
    expect(detail.diff).toMatch(
      /^--- f\n\+\+\+ f\n@@ -499998,7 \+499998,7 @@\n( .*\n){3}-needle\n\+thread\n( .*\n){3}$/,
    );
  });

  it("keeps the mode, symbolic links and hard links, and leaves no other file", async () => {
    const world = await workspaceWith({ "run.sh": "a", shared: "a" });
    chmodSync(world.path("run.sh"), 0o775);
    symlinkSync("run.sh", world.path("link"));
    linkSync(world.path("shared"), world.path("twin"));
    await world.edit("link", "a", "b");
    await world.edit("shared", "a", "b");
    expect([world.read("run.sh"), world.read("twin")]).toEqual(["b", "b"]);
    expect(statSync(world.path("run.sh")).mode & 0o777).toBe(0o775);
    expect(lstatSync(world.path("link")).isSymbolicLink()).toBe(true);
    expect(readdirSync(world.workspace).sort()).toEqual(["link", "run.sh", "shared", "twin"]);
  });

  it("refuses a read-only file, a folder and a pipe", async () => {
    const world = await workspaceWith({ locked: "a", "dir/f": "" });
    chmodSync(world.path("locked"), 0o444);
    execFileSync("mkfifo", [world.path("pipe")]);
    expect((await world.edit("locked", "a", "b")).text).toContain("is read-only");
    expect((await world.edit("dir", "a", "b")).text).toContain("is a folder");
    expect((await world.edit("pipe", "a", "b")).text).toContain("pipe or socket");
    expect(world.chat.events().filter(({ type }) => type === "file-change")).toEqual([]);
  });

  it("does not quote a hidden file in a failed match", async () => {
    const world = await workspaceWith({}, { settings: { approvals: "never" } });
    writeFiles(world.home, { ".ssh/id": "made-up secret" });
    const { ok, text } = await world.edit("~/.ssh/id", "made-up secrex", "x");
    expect([ok, text.includes("made-up")]).toEqual([false, false]);
  });
});

describe("a change that waits for approval", () => {
  async function pending(files, meanwhile: (world) => void) {
    const world = await workspaceWith(files, { settings: { access: "read-only" } });
    world.chat.onEvent((event) => event.type === "approval" && meanwhile(world));
    return Object.assign(world, { asked: world.answerApprovals("allow") });
  }

  it("shows its diff, and is checked afresh afterwards", async () => {
    const world = await pending({ f: "one\ntwo\n" }, ({ put }) => put("f", "typed\none\ntwo\n"));
    await world.edit("f", "two", "2");
    expect(world.asked[0].need.diff).toBe("--- f\n+++ f\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n");
    expect(world.read("f")).toBe("typed\none\n2\n");
  });

  it("does not replace a file that has changed meanwhile", async () => {
    const world = await pending({ f: "old" }, ({ put }) => put("f", "typed"));
    expect((await world.callTool("write", { path: "f", content: "new" })).text).toContain("Read it first");
    expect(world.read("f")).toBe("typed");
  });

  it("does not follow a link that has appeared meanwhile", async () => {
    const world = await pending({ "dir/keep": "" }, ({ path, base }) => {
      mkdirSync(join(base, "outside"));
      renameSync(path("dir"), path("moved"));
      symlinkSync(join(base, "outside"), path("dir"));
    });
    expect((await world.callTool("write", { path: "dir/f", content: "x" })).text).toContain("through a link");
    expect(readdirSync(join(world.base, "outside"))).toEqual([]);
  });
});

describe("write", () => {
  it("creates a file with its folders", async () => {
    const world = await workspaceWith({});
    const result = await world.callTool("write", { path: "a b/ü/new.txt", content: "x\n" });
    expect(result).toMatchObject({
      text: "Created a b/ü/new.txt (1 line).",
      detail: { path: world.path("a b/ü/new.txt") },
    });
    expect(world.read("a b/ü/new.txt")).toBe("x\n");
  });

  it("gives a new file the mode that any other program's would get", async () => {
    const world = await workspaceWith({});
    const umask = process.umask(0o007);
    await world.callTool("write", { path: "f", content: "x" }).finally(() => process.umask(umask));
    expect(statSync(world.path("f")).mode & 0o777).toBe(0o660);
  });

  it("does not replace what the user changed after the model read the file", async () => {
    const world = await workspaceWith({ f: "one\n" });
    await world.callTool("read", { path: "f" });
    world.put("f", "one\nmine\n");
    await world.edit("f", "one", "1");
    expect((await world.callTool("write", { path: "f", content: "x" })).text).toContain("has changed since");
    await world.callTool("read", { path: "f" });
    expect((await world.callTool("write", { path: "f", content: "x" })).ok).toBe(true);
  });
});
