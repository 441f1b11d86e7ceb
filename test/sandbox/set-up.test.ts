// Other systems are stood in for by a stub `bwrap`, or by an outer sandbox that has their layout.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { probeSandbox, sandboxCheck } from "../../src/sandbox/probe.ts";
import { testApp } from "../support/fixture.ts";
import { root } from "../support/paths.ts";
import { exec, sandboxed } from "./support.ts";

function stub(folder: string, script: string) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "bwrap"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { PATH: `${folder}:${process.env.PATH}` };
}

test("Ubuntu 24.04: a launch that fails gives one notice, which names the AppArmor profile", async () => {
  const { base } = await sandboxed();
  const env = stub(
    join(base, "bin"),
    "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1",
  );
  const { app, notifications } = await testApp({ env });
  await app.sandbox();
  expect(sandboxCheck(await app.sandbox())).toMatchObject({
    ok: false,
    detail: expect.stringContaining("apparmor_parser"),
  });
  expect(notifications).toEqual([expect.stringMatching(/RTM_NEWADDR.*AppArmor.*bwrap-userns-restrict.*container/)]);
  expect(notifications[0]?.length).toBeLessThan(1_000);
});

test("a missing bubblewrap and Windows each name their fix", async () => {
  expect(await probeSandbox({ PATH: "" }, [], "linux")).toMatchObject({
    problem: expect.stringContaining("apt install bubblewrap"),
  });
  expect(await probeSandbox({}, [], "win32")).toMatchObject({ problem: expect.stringContaining("WSL 2") });
});

test("a container that refuses only /proc, in any words, runs commands without it", async () => {
  const { base, status, run } = await sandboxed();
  const env = stub(
    join(base, "bin"),
    `case " $* " in *" --proc "*) echo nope >&2; exit 1;; esac; exec ${status.program} "$@"`,
  );
  const sandbox = await probeSandbox(env);
  expect(sandbox).toMatchObject({ kind: "bubblewrap", mountsProc: false });
  expect(await run("ls /proc; echo ran", { sandbox })).toEqual({ code: 0, output: "ran\n" });
});

test("Nix: a bwrap that is only on PATH is found, but never one in the workspace", async () => {
  const { base, workspace, status } = await sandboxed();
  const profile = join(base, "profile");
  mkdirSync(profile);
  symlinkSync(status.program, join(profile, "bwrap"));
  stub(join(workspace, "bin"), "exit 0");
  const found = await probeSandbox({ PATH: `${join(workspace, "bin")}:${profile}` }, [workspace]);
  expect(found).toMatchObject({ kind: "bubblewrap", program: status.program });
});

test("WSL 2 and NixOS: the second mount of the disk is not visible, and the system under /run is", async () => {
  const { base, status, request } = await sandboxed({ "distro/secret": "SECRET", "system/tool": "tool" });
  const script = request("cat /mnt/wslg/distro/secret /run/current-system/tool; touch /run/current-system/x");
  const contents = `import { confineCommand } from "./src/sandbox/command.ts";
    const { program, args } = confineCommand(${JSON.stringify(status)}, ${JSON.stringify(script)});
    require("node:child_process").spawnSync(program, args, { stdio: "inherit" });`;
  const outfile = join(base, "launch.cjs");
  await build({ stdin: { contents, resolveDir: root }, bundle: true, platform: "node", outfile });
  const { output } = await exec(status.program, [
    ...["--dev-bind", "/", "/", "--tmpfs", "/mnt", "--bind", join(base, "distro"), "/mnt/wslg/distro"],
    ...["--tmpfs", "/run", "--symlink", join(base, "system"), "/run/current-system", process.execPath, outfile],
  ]);
  expect(output).toMatch(/^tool.*secret: No such file.*Read-only file system/s);
});
