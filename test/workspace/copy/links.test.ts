import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findExecutables, pathFolders } from "../../../src/disk/executables.ts";
import { makeFolders, writeFiles } from "../../support/app.ts";
import { testApp } from "../../support/fixture.ts";
import { commitAll, DEPENDENCIES, fingerprint, tryIn } from "./support.ts";

test.each(["mounted", "plain"])("links lead file tools and commands to the same files in a %s copy", async (kind) => {
  const { base } = makeFolders();
  const [projects, bin] = [join(base, "projects"), join(base, "bin")];
  const [first, second] = [join(projects, "first"), join(projects, "second")];
  writeFiles(first, { ...DEPENDENCIES, ".gitignore": "node_modules\n", "own/a.js": "own\n" });
  writeFiles(projects, { "second/lib/a.js": "second\n", "outside/a.js": "outside\n" });
  const links = { "node_modules/own": "../own", lib: "../second/lib", outside: "../outside", loop: "loop" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(first, name));
  commitAll(first);
  mkdirSync(bin);
  for (const name of ["bash", "sh", "git", "cat"])
    symlinkSync((await findExecutables([name], pathFolders(process.env)))[0], join(bin, name));
  const workspace = { folders: () => [first, second], trusted: () => true };
  const world = await testApp({ base, ports: { workspace }, env: kind === "plain" ? { PATH: bin } : {} });
  const before = fingerprint(projects);
  const { sh, call, side } = tryIn(world, undefined, "allow");

  expect((await call("read", { path: "lib/a.js" })).text).toContain("1\tsecond");
  expect((await call("read", { path: "outside/a.js" })).text).toContain("1\toutside");
  expect((await call("read", { path: "loop" })).ok).toBe(false);
  expect((await call("write", { path: "outside/b.js", content: "" })).text).toContain("only its own copy");
  for (const path of ["lib/b.js", "node_modules/own/b.js"]) await call("write", { path, content: "new\n" });
  expect(await sh("cat outside/a.js lib/*.js node_modules/own/*.js")).toBe("exit 0\noutside\nsecond\nnew\nown\nnew");
  expect(await side.copy.changes()).toMatchObject([
    { path: join(first, "own/b.js") },
    { path: join(second, "lib/b.js") },
  ]);
  expect(fingerprint(projects)).toEqual(before);
});
