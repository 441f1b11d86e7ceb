import { symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { writeFiles } from "../../support/app.ts";
import { SAVED_AS, workspaceWith } from "./support.ts";

const count = (length: number) => Array.from({ length }, (_, index) => `line ${index + 1}\n`).join("");

describe("read", () => {
  it.each([
    [{ offset: 3, limit: 2 }, "3\tline 3\n4\tline 4\n[Lines 3-4 of 5000. Read on with offset 5.]"],
    [{ offset: -1 }, "5000\tline 5000"],
    [{ offset: 9000 }, "[The file has only 5000 lines.]"],
    [{}, expect.stringMatching(/\n2000\tline 2000\n\[Lines 1-2000 of 5000. Read on with offset 2001.\]$/)],
  ])("with %j gives that part and says how to go on", async (args, text) => {
    const world = await workspaceWith({ f: count(5000) });
    expect(await world.callTool("read", { path: "f", ...args })).toMatchObject({ ok: true, text });
  });

  it("caps long lines and the whole result", async () => {
    const world = await workspaceWith({ f: `${"x".repeat(10_000)}\n`.repeat(100) });
    const { text } = await world.callTool("read", { path: "f" });
    expect(text.length).toBeLessThan(51_000);
    expect(text).toMatch(/8000 more characters in this line\]\n\[Lines 1-24 of 100/);
    expect((await world.callTool("read", { path: "f", limit: 1 })).text).toContain("x".repeat(10_000));
  });

  it("shows an image, and names what it cannot show", async () => {
    const png = Buffer.from("89504e470d0a1a0a0000000d", "hex");
    const files = {
      "a.png": png,
      "a.bin": "\x7fELF\0\0",
      "Readme.md": "",
      huge: "",
      wide: Buffer.from("text", "utf16le"),
    };
    const world = await workspaceWith(files);
    truncateSync(world.path("huge"), 2 ** 32);
    const read = (path: string) => world.callTool("read", { path });
    expect((await read("a.png")).images).toEqual([{ mediaType: "image/png", data: png.toString("base64") }]);
    expect(world.model.requests.at(-1).messages.at(-1).content[1].image_url.url).toMatch(/^data:image\/png/);
    expect((await read("a.bin")).text).toBe("a.bin is a binary file of 6 bytes, not text.");
    expect((await read("wide")).text).toContain("UTF-16 without a byte order mark");
    expect((await read("README.txt")).text).toBe("There is no file README.txt. Its folder has Readme.md.");
    expect((await read("huge")).text).toContain("100 MiB at most");
  });
});

describe("search", () => {
  const files = {
    ".gitignore": "built\n",
    ".git/config": "needle",
    ".github/ci.yml": "needle: 1\n",
    "built/a.ts": "needle",
    "src/a b.ts": "one\r\nNeedle\r\n-needle\r\n",
    "src/wide.txt": SAVED_AS["UTF-16 LE with CRLF"]("needle\n"),
    "src/blob": "needle\0",
  };

  it.each([
    [{ pattern: "needle" }, ".github/ci.yml:1:needle: 1\nsrc/a b.ts:3:-needle\nsrc/wide.txt:1:needle"],
    [{ pattern: "(?i)^needle$", glob: "*.ts" }, "src/a b.ts:2:Needle"],
    [{ pattern: "-needle", path: "src/a b.ts" }, "src/a b.ts:3:-needle"],
    [{ pattern: "needle", path: "built" }, "built/a.ts:1:needle"],
    [{ glob: "**/*" }, ".github/ci.yml\n.gitignore\nsrc/a b.ts\nsrc/blob\nsrc/wide.txt"],
    [{ glob: "src/*.{ts,txt}" }, "src/a b.ts\nsrc/wide.txt"],
    [{ pattern: "nowhere" }, expect.stringMatching(/^No matches/)],
    [{ pattern: "(" }, expect.stringMatching(/unclosed group/)],
    [{ glob: "{" }, expect.stringMatching(/error parsing glob/)],
    [{ path: "gone" }, "There is no file or folder gone."],
  ])("answers %j", async (args, text) => {
    const world = await workspaceWith(files);
    expect((await world.callTool("search", args)).text).toEqual(text);
  });

  it("caps a flood of matches", async () => {
    const world = await workspaceWith({ f: count(200_000) });
    const lines = (await world.callTool("search", { pattern: "line" })).text.split("\n");
    expect([lines.length, lines.at(-1)]).toEqual([201, expect.stringContaining("200 matches of over 10000")]);
  });

  it("leaves out hidden folders, also behind a link", async () => {
    const world = await workspaceWith({});
    writeFiles(world.home, { ".ssh/id": "needle", "notes.txt": "needle" });
    symlinkSync(join(world.home, ".ssh"), world.path("keys"));
    const search = async (args) => (await world.callTool("search", args)).text;
    expect(await search({ pattern: "needle", path: "~" })).toBe(`${world.home}/notes.txt:1:needle`);
    expect(await search({ path: "~", glob: ".ssh/**" })).toMatch(/^No files/);
    expect(await search({ pattern: "needle" })).toMatch(/^No matches/);
  });
});

describe("mentions", () => {
  const files = { "src/chat/view.ts": "a\nb\nc\n", "src/review.ts": "", "docs/Über.md": "", "vendor/i/e/w.c": "" };

  it("suggests by name first, then by path, then by scattered letters", async () => {
    const { app } = await workspaceWith(files);
    expect(await app.files.suggest(app.workspace, "view")).toEqual([
      "src/chat/view.ts",
      "src/review.ts",
      "vendor/i/e/w.c",
    ]);
    expect(await app.files.suggest(app.workspace, "uber")).toEqual(["docs/Über.md"]);
    expect((await app.files.suggest(app.workspace, "cha"))[0]).toBe("src/chat/");
  });

  it("attaches a file, some lines or a folder, and nothing hidden", async () => {
    const { app, home } = await workspaceWith(files);
    writeFiles(home, { ".ssh/id": "made-up secret" });
    const text = async (path: string) => (await app.files.attach(app.workspace, path))?.text;
    expect(await text("src/chat/view.ts")).toBe("1\ta\n2\tb\n3\tc");
    expect(await text("src/chat/view.ts:2-3")).toBe("2\tb\n3\tc");
    expect(await text("src/")).toBe("src/chat/view.ts\nsrc/review.ts");
    expect(await text("~/.ssh/id")).toMatch(/^Not attached/);
    expect(await text("someone")).toBeUndefined();
  });
});
