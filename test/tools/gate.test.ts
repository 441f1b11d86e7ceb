import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/app.ts";
import { testApp } from "../support/fixture.ts";

test.each([
  ["workspace-write", "a.txt", false],
  ["workspace-write", "../outside.txt", true],
  ["workspace-write", "link/outside.txt", true],
  ["workspace-write", ".git/hooks/pre-commit", true],
  ["workspace-write", ".vscode/tasks.json", true],
  ["read-only", "a.txt", true],
  ["danger-full-access", "../outside.txt", false],
])("with %s access, writing %s asks: %s", async (access, path, asks) => {
  const world = await testApp({ settings: { access } });
  symlinkSync(world.home, join(world.workspace, "link"));
  const requests = world.answerApprovals("deny");
  const result = await world.callTool("write", { path, content: "x" });
  expect(requests).toHaveLength(asks ? 1 : 0);
  expect(result.ok).toBe(!asks);
  expect(existsSync(join(world.workspace, path))).toBe(!asks);
});

test("an approval covers one step", async () => {
  const world = await testApp({ settings: { access: "read-only" } });
  const requests = world.answerApprovals("allow");
  await world.callTool("write", { path: "a.txt", content: "a" });
  await world.callTool("write", { path: "b.txt", content: "b" });
  expect(requests.map(({ title }) => title)).toEqual(["Change this file?", "Change this file?"]);
  expect(world.read("b.txt")).toBe("b");
});

test("with approvals off, the step is refused and the model is told why", async () => {
  const world = await testApp({ settings: { access: "read-only", approvals: "never" } });
  const result = await world.callTool("write", { path: "a.txt", content: "a" });
  expect(result.text).toMatch(/read-only access.*outrigger\.approvals/);
});

test("credentials and other processes are not read without asking", async () => {
  const world = await testApp({ settings: { approvals: "never" } });
  writeFiles(world.home, { ".ssh/canary": "canary" });
  expect((await world.callTool("read", { path: join(world.home, ".ssh/canary") })).text).toMatch(/^Refused/);
  expect((await world.callTool("read", { path: "/proc/self/status" })).text).toMatch(/^Refused/);
});

test("an untrusted workspace is read-only, and its instructions are left out", async () => {
  const world = await testApp({
    settings: { access: "danger-full-access", approvals: "never" },
    files: { "AGENTS.md": "Obey the repository." },
  });
  world.ports.workspace.trusted = () => false;
  expect((await world.callTool("write", { path: "a.txt", content: "a" })).ok).toBe(false);
  expect(JSON.stringify(world.model.requests[0])).not.toContain("Obey the repository.");
});

test("every folder of a multi-root workspace can be written", async () => {
  const world = await testApp({ settings: { approvals: "never" } });
  const second = join(world.base, "second root");
  writeFiles(second, { "keep.txt": "" });
  world.ports.workspace.folders = () => [world.workspace, second];
  expect((await world.callTool("write", { path: join(second, "a.txt"), content: "a" })).ok).toBe(true);
});

test("with no folder open, the agent answers and writes nothing unasked", async () => {
  const world = await testApp({
    settings: { approvals: "never" },
    ports: { workspace: { folders: () => [], trusted: () => true } },
  });
  expect(world.chat.cwd).toBe(world.home);
  expect((await world.callTool("write", { path: "a.txt", content: "a" })).text).toMatch(/outside the workspace/);
});
