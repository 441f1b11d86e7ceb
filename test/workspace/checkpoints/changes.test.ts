import { readFileSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { INIT, readTree, SETTLE, watchedFolder } from "./support.ts";

const FILES = { "a.txt": "a", "b.txt": "b", "src/c.txt": "c", "src/deep/d.txt": "d", "pic.bin": Buffer.of(0, 255, 13) };

describe.each([
  ["with git", `${INIT} && ${SETTLE}`, {}],
  ["without git", "", {}],
  ["where nothing can be watched", `${INIT} && ${SETTLE}`, { limits: { watches: 0 } }],
  ["when the watches run out", INIT, { limits: { watches: 2 } }],
  ["when git is not installed", INIT, { env: { PATH: "" } }],
])("%s", (_, setUp, options) => {
  test("every kind of change is found with what was there before", async () => {
    const { run } = watchedFolder(FILES, setUp, options);
    const steps: [string, object][] = [
      ["touch a.txt; cp b.txt x; mv x b.txt; mkfifo pipe", {}],
      ["sed -i s/a/A/ a.txt; printf n > 'né w\n.txt'", { "a.txt": ["a", "A"], "né w\n.txt": [null, "n"] }],
      ["chmod 755 b.txt; printf '\\0' >> pic.bin", { "b.txt": ["b", "755 b"], "pic.bin": ["\0ÿ\r", "\0ÿ\r\0"] }],
      ["ln -s src link; ln -sf nowhere a.txt", { link: [null, "-> src"], "a.txt": ["A", "-> nowhere"] }],
      [
        "mv src lib",
        {
          "src/c.txt": ["c", null],
          "src/deep/d.txt": ["d", null],
          "lib/c.txt": [null, "c"],
          "lib/deep/d.txt": [null, "d"],
        },
      ],
      ["rm -r lib/deep; mkdir lib/deep; printf d > lib/deep/d.txt", {}],
      ["printf D > lib/deep/d.txt", { "lib/deep/d.txt": ["d", "D"] }],
      ["rm -r lib/deep; printf f > lib/deep", { "lib/deep/d.txt": ["D", null], "lib/deep": [null, "f"] }],
      ["rm b.txt; mkdir b.txt; printf i > b.txt/in", { "b.txt": ["755 b", null], "b.txt/in": [null, "i"] }],
      [
        "rm -r lib/deep; mv lib ../away; ln -s ../away lib",
        { "lib/deep": ["f", null], "lib/c.txt": ["c", null], lib: [null, "-> ../away"] },
      ],
      ["printf outside > lib/c.txt", {}],
    ];
    for (const [script, changes] of steps) expect((await run(script)).changes, script).toEqual(changes);
  });

  test("edits of one size in one tick of the clock are told apart", async () => {
    const { run, workspace } = watchedFolder(FILES, setUp, options);
    const path = join(workspace, "a.txt");
    const { mtime } = statSync(path);
    for (let count = 0; count < 30; count++) {
      writeFileSync(path, "u");
      utimesSync(path, mtime, mtime);
      const { changes } = await run(() => {
        writeFileSync(path, String(count % 10));
        utimesSync(path, mtime, mtime);
      });
      expect(changes).toEqual({ "a.txt": ["u", String(count % 10)] });
    }
  });

  test("random commands, with the user at work between them, match a plain comparison", async () => {
    const { run, sh, workspace } = watchedFolder(FILES, setUp, options);
    const path = fc.constantFrom("a.txt", "src", "src/c.txt", "src/deep", "src/deep/d.txt", "n", "n/m", "n/m/o");
    const step = fc
      .tuple(path, path, fc.nat(9), fc.nat(11))
      .map(
        ([a, b, digit, kind]) =>
          [
            `rm -rf ${a}`,
            `mkdir -p ${a}`,
            `mv -T ${a} ${b}`,
            `cp -aT ${a} ${b}`,
            `ln -s gone/${digit} ${a}`,
            `test -f ${a} && chmod 7${digit % 8}0 ${a}`,
            "git add -A; git commit -m x",
            "git reset --hard; git clean -fd",
            "git stash -u",
          ].at(kind) ?? `mkdir -p $(dirname ${a}); printf ${digit} > ${a}`,
      );
    const script = fc
      .array(step, { maxLength: 5 })
      .map((steps) => `set +e; export GIT_DIR=.git; ${steps.join("\n")}\ntrue`);
    for (const [byUser, byCommand] of fc.sample(fc.tuple(script, script), { seed: 11, numRuns: 30 })) {
      sh(byUser);
      const before = readTree(workspace);
      const { changes } = await run(byCommand);
      const after = readTree(workspace);
      const differing = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
      expect(changes, byCommand).toEqual(
        Object.fromEntries(differing.map((name) => [name, [before[name] ?? null, after[name] ?? null]])),
      );
    }
  });
});

test("the folders that a call made are named, and those that were there are not", async () => {
  const { run } = watchedFolder(FILES, "mkdir empty");
  expect((await run("mkdir -p src/x/y alone; touch src/x/y/f empty/f")).madeFolders).toEqual([
    "alone",
    "src/x",
    "src/x/y",
  ]);
});

test("every workspace folder is covered, also one inside another's ignored folder, and one that is added or replaced", async () => {
  const files = { "one/a": "a", "one/.gitignore": "vendor", "one/vendor/in/b": "b", "two/c": "c", "three/d": "d" };
  const world = watchedFolder(files, `cd one && ${INIT}`, { roots: ["one", "one/vendor/in", "two"] });
  expect(
    Object.keys((await world.run("rm one/a one/vendor/in/b; echo >> two/c; echo >> three/d")).changes).sort(),
  ).toEqual(["one/a", "one/vendor/in/b", "two/c"]);
  expect((await world.run(() => (world.roots = ["three", "two"]))).changes).toEqual({});
  expect((await world.run("rm -r three; mkdir three; touch one/x")).changes).toEqual({ "three/d": ["d\n", null] });
  expect((await world.run("printf e > three/e")).changes).toEqual({ "three/e": [null, "e"] });
  expect((await world.run("rm -r three")).changes).toEqual({ "three/e": ["e", null] });
  expect((await world.run("mkdir three; printf f > three/f")).changes).toEqual({ "three/f": [null, "f"] });
});

test("credentials inside the workspace are neither copied nor reported", async () => {
  const world = watchedFolder({ ".ssh/key": "secret", ".netrc": "secret", a: "a" }, "", { hidden: [".ssh", ".netrc"] });
  expect((await world.run("echo >> .ssh/key; rm .netrc")).changes).toEqual({});
  expect(world.copies()).toEqual(["a"]);
});

test("a change behind more events than the kernel queues is found", async () => {
  const queueLength = Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"));
  const world = watchedFolder({ ...FILES, "busy/one": "" }, INIT);
  // The thread reads no events while it waits to write to this pipe, which takes the place of its journal.
  const found = await world.run(async () => {
    const journal = world.sh(`ls ../storage/checkpoints/v1/*/journal-*`).trim();
    world.sh(`rm ${journal}; mkfifo ${journal}`);
    const blocked = world.checkpoints.prepare();
    await new Promise((resolve) => setTimeout(resolve, 100));
    const names = ["one", "two"].map((name) => join(world.workspace, "busy", name));
    for (let count = 0; count < queueLength; count++) renameSync(names[count % 2], names[1 - (count % 2)]);
    world.sh(`printf X > src/deep/d.txt; cat ${journal} > /dev/null; rm ${journal}`);
    await blocked;
  });
  expect(found.changes).toEqual({ "src/deep/d.txt": ["d", "X"] });
});

test("a write through a hard link from outside the workspace is found", async () => {
  const { run } = watchedFolder(FILES, "ln a.txt ../other");
  expect((await run("printf 2 >> ../other")).changes).toEqual({ "a.txt": ["a", "a2"] });
});

test("a write that causes no event is found afterwards, as perhaps that call's", async () => {
  const world = watchedFolder(FILES, `${INIT} && ${SETTLE}`);
  await world.run(`python3 -c 'import mmap; f = open("a.txt", "r+b"); mmap.mmap(f.fileno(), 0)[0] = 88'`);
  await expect
    .poll(() => world.records)
    .toMatchObject([{ author: { callId: "call" }, changes: { "a.txt": ["a", "X"] } }]);
});
