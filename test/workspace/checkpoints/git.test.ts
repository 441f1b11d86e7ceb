import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { COMMIT, INIT, SETTLE, watchedFolder } from "./support.ts";

const FILES = { "a.txt": "one\ntwo\n", "sub/é.txt": "b", "sub/deep/c.txt": "c" };
const GONE = { "a.txt": ["one\ntwo\n", null], "sub/é.txt": ["b", null], "sub/deep/c.txt": ["c", null] };

test.each([
  ["loose objects", INIT],
  ["packed objects", `${INIT} && git gc -q`],
  ["index version 4", `${INIT} && git update-index --index-version 4`],
  ["index version 3", `${INIT} && git update-index --skip-worktree a.txt`],
  ["a split index", `${INIT} && ${SETTLE} && git update-index --split-index`],
  ["SHA-256", `git init -q --object-format=sha256 && ${COMMIT}`],
  ["staged files and no commit", "git init -q && git add -A"],
  ["a worktree", `${INIT} && mkdir ../main && mv .git * ../main && git -C ../main worktree add -qb side "$PWD"`],
  ["a workspace below the top", `cd .. && git init -q && git add my* && git commit -qm x`],
  ["a nested repository", `(cd sub && ${INIT} && ${SETTLE}) && git init -q && git add a.txt`],
  [
    "a submodule",
    `(cd sub && ${INIT}) && mv sub ../lib && git init -q && git submodule -q add "$PWD/../lib" sub && ${COMMIT}`,
  ],
])("what git holds needs no copy and can be had again, with %s", async (_, setUp) => {
  const world = watchedFolder(FILES, `${setUp} && ${SETTLE}`);
  await world.checkpoints.prepare();
  expect(world.copies()).toEqual([]);
  expect((await world.run("rm a.txt sub/é.txt sub/deep/c.txt")).changes).toEqual(GONE);
});

test.each([
  ["loose", INIT, "rm -rf .git *"],
  ["packed", `${INIT} && git gc -q`, "rm -rf .git *"],
  ["staged", "git init -q && git add -A", "git rm -qrf . && git gc -q --prune=now"],
])("%s blobs outlast their removal from the repository", async (_, setUp, script) => {
  expect((await watchedFolder(FILES, `${setUp} && ${SETTLE}`).run(script)).changes).toEqual(GONE);
});

test("a deleted repository is named as not covered, and its files stay covered afterwards", async () => {
  const { run } = watchedFolder(FILES, `${INIT} && git gc -q && ${SETTLE}`);
  expect((await run("rm -rf .git")).notCovered).toEqual({ ".git": "it is git's own data" });
  expect((await run("rm -r *")).changes).toEqual(GONE);
});

test.each([
  ["a damaged index", "head -c 100 .git/index > x && mv x .git/index"],
  ["missing objects", "rm -rf .git/objects/??"],
  [
    "a change that git was told not to see",
    "git update-index --assume-unchanged a.txt && echo 1 > a.txt && git add sub && printf 'one\\ntwo\\n' > a.txt",
  ],
])("files are covered despite %s", async (_, harm) => {
  const { run } = watchedFolder(FILES, `${INIT} && ${SETTLE} && ${harm}`);
  expect((await run("rm -r *")).changes).toEqual(GONE);
});

const ROT13 = "git config filter.r.clean 'tr a-z n-za-m' && git config filter.r.smudge 'tr a-z n-za-m'";
test.each([
  ["CRLF by configuration", "one\r\ntwo\r\n", "git config core.autocrlf true", 0],
  ["CRLF by attribute", "one\r\ntwo\r\n", "echo '* text eol=crlf' > .git/info/attributes", 0],
  ["mixed endings", "one\r\ntwo\n", "echo '* text=auto' > .git/info/attributes", 1],
  ["an expanded ident", "$Id: 12 $", "echo '* ident' > .git/info/attributes", 1],
  ["UTF-16", "a\0b\0", "echo 'f working-tree-encoding=UTF-16LE' > .gitattributes", 1],
  ["a filter that keeps the size", "secret", `${ROT13} && echo 'in/* filter=r' > .gitattributes`, 1],
  ["a filter behind a macro", "secret", `${ROT13} && printf '[attr]m filter=r\\nf m\\n' > .gitattributes`, 1],
])("the working file is what comes back, not git's blob, with %s", async (_, text, setUp, copies) => {
  const world = watchedFolder({ "in/f": text }, `git init -q && ${setUp} && ${COMMIT} && ${SETTLE}`);
  await world.checkpoints.prepare();
  expect(world.copies()).toHaveLength(copies);
  expect((await world.run("printf x > in/f")).changes).toEqual({ "in/f": [text, "x"] });
});

test("uncommitted, staged and untracked work outlasts a hard reset and a clean", async () => {
  const work = "printf mine > a.txt; printf staged > s; git add s; printf more >> s; mkdir new; printf n > new/n";
  const { run } = watchedFolder(FILES, `${INIT}; ${work}`);
  expect((await run("git reset -q --hard && git clean -qfd")).changes).toEqual({
    "a.txt": ["mine", "one\ntwo\n"],
    s: ["stagedmore", null],
    "new/n": ["n", null],
  });
});

test("the repository is not written to, and no program that it names is run", async () => {
  const keys = ["core.fsmonitor", "filter.x.clean", "filter.x.smudge", "core.alternateRefsCommand", "core.pager"];
  const world = watchedFolder({ ...FILES, ".gitattributes": "*.txt filter=x" }, `${INIT} && touch a.txt`);
  const marker = join(world.base, "ran");
  for (const key of keys)
    world.sh(`git config ${key} 'touch ${marker}; cat'; git config --global ${key} 'touch ${marker}; cat'`);
  const state = () => world.sh("find .git -printf '%p %s %C@ %n\\n' | sort");
  const before = state();
  expect((await world.run("rm -r a.txt sub")).changes).toEqual(GONE);
  expect(state()).toBe(before);
  expect(existsSync(marker)).toBe(false);
});

test("small ignored files are covered and marked; build output and ignored folders are left alone", async () => {
  const big = "x".repeat(1024 * 1024 + 1);
  const files = { ".gitignore": ".env\n*.log\n*.db\ndist/\nout/*\n", ".env": "KEY=1", "a.log": "l", "data.db": big };
  const folders = { "dist/a.js": "d", "out/a.js": "o", "node_modules/m/i.js": "m" };
  const world = watchedFolder({ ...files, ...folders }, "git init -q && git add .gitignore");
  expect(await world.run("git clean -qfdx")).toEqual({
    changes: { ".env": ["KEY=1", null] },
    ignored: [".env"],
    madeFolders: [],
    notCovered: { "data.db": "git ignores it and it is larger than 1 MB" },
  });
});

test("what git tracks is covered wherever it is", async () => {
  const files = { ".gitignore": "dist\n*.log\n", "dist/in/kept.js": "k", "dist/made.js": "m", "a.log": "l" };
  const world = watchedFolder(files, INIT);
  await world.run("git add -f dist/in/kept.js a.log");
  expect(await world.run("rm -r dist a.log")).toMatchObject({
    changes: expect.toSatisfy((changes) => Object.keys(changes).length === 2),
    ignored: [],
    notCovered: {},
  });
});

test("files do not count as new or deleted because the ignore rules changed", async () => {
  const { run } = watchedFolder(
    { ".gitignore": "data\n", "data/old": "o", "data/edited": "e", "notes/n": "n" },
    `${INIT}; sleep 0.1`,
  );
  expect(
    await run("echo notes > .gitignore; git rm -qr --cached notes; echo >> data/edited; printf 2 >> notes/n"),
  ).toMatchObject({
    changes: expect.toSatisfy((changes) => Object.keys(changes).sort().join() === ".gitignore,notes/n"),
    notCovered: { "data/edited": "its folder was ignored or out of reach until now" },
  });
  expect((await run("rm data/old notes/n")).changes).toEqual({ "data/old": ["o", null] });
});

test("a project below a repository that ignores it is covered", async () => {
  const { run } = watchedFolder(FILES, "cd .. && git init -q && echo '*' > .gitignore");
  expect(await run("rm -r *")).toMatchObject({ changes: GONE, ignored: [] });
});

test("what counts as ignored is what git says", async () => {
  const rules = [
    "\uFEFF/top\r",
    "*.x",
    "!keep.x",
    "a/**/z",
    "**/any",
    "only/",
    "b/*",
    "!b/in",
    "[ab]?.y",
    "[!a-c].w",
    "\\#h",
    "# c",
    "sp\\ ",
    "trail  ",
    "(p|q)+",
    "c/**",
    "!c/k",
    "[[:digit:]]n",
    "m**n",
    "gen/",
    "{u,v}",
    "[",
  ];
  const names = [
    "top",
    "s/top",
    "f.x",
    "keep.x",
    "s/f.x",
    "s/mine.x",
    "a/z",
    "a/1/2/z",
    "az",
    "s/t/any",
    "only",
    "s/only/f",
    "b/f",
    "b/in/f",
    "a1.y",
    "c1.y",
    "d.w",
    "b.w",
    "#h",
    "# c",
    "sp ",
    "sp",
    "trail",
    "(p|q)+",
    "p",
    "c/f",
    "c/k",
    "1n",
    "xn",
    "mxn",
    "m/n",
    "gen/f",
    "s/gen/f",
    "{u,v}",
    "u",
    "s/here",
    "s/t/here",
    "global",
    "local",
  ];
  const world = watchedFolder(
    {
      ".gitignore": rules.join("\n"),
      "s/.gitignore": "!mine.x\n!gen/\n/here",
      ...Object.fromEntries(names.map((name) => [name, ""])),
    },
    "git init -q; echo local > .git/info/exclude; echo global > ~/ignores; git config --global core.excludesFile '~/ignores'",
  );
  const untracked = world.sh("git ls-files -zo --exclude-standard").split("\0").filter(Boolean);
  const { changes, ignored } = await world.run("find . -name .git -prune -o -type f -exec chmod 600 {} +");
  expect(
    Object.keys(changes)
      .filter((name) => !ignored.includes(name))
      .sort(),
  ).toEqual(untracked.sort());
});
