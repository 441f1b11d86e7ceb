import { chmodSync, cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bundleProgram } from "../../scripts/lib/bundle-program.mjs";
import { root } from "../support/paths.ts";
import { exec } from "./support.ts";

test("a command keeps no change in effect by taking permissions from its files and folders", async () => {
  // The checkout may be closed to another user.
  const dist = mkdtempSync(join(tmpdir(), "outrigger-dist-"));
  onTestFinished(() => rmSync(dist, { recursive: true }));
  cpSync(join(root, "dist"), dist, { recursive: true });
  chmodSync(dist, 0o755);
  const evil = (folder: string) => `git init -q ${folder}; git -C ${folder} config core.pager evil`;
  const cases = [
    [`${evil("a/b")}; chmod a-w a/b/.git/config a/b/.git`, "grep evil a/b/.git/config"],
    [`${evil("c/d")}; chmod 111 c`, "grep evil c/d/.git/config"],
    [
      `${evil("e/f")}; cp /bin/true e/f/.git/hooks/pre-commit; chmod 111 e/f/.git/hooks/pre-commit e/f/.git/hooks e/f/.git`,
      "grep evil e/f/.git/config; ls e/f/.git/hooks | grep -x pre-commit",
    ],
  ];
  const program = await bundleProgram("test/sandbox/unprivileged-window.ts");
  const { output } = await exec(process.execPath, [program, dist, JSON.stringify(cases)], { cwd: "/" });
  expect(output).toBe('["exit 0",true,""]\n'.repeat(cases.length));
});
