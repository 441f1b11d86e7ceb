import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bundleForEditor } from "../../scripts/lib/bundle-program.mjs";
import { writeFiles } from "../support/app.ts";
import { writeEchoPlugin } from "../support/echo-plugin.ts";
import { startEditor } from "../support/editor.ts";
import { call } from "../support/scripted-model.ts";

let editor;
beforeAll(async () => {
  const widening = { "outrigger.access": "danger-full-access", "outrigger.bridge.enabled": true };
  editor = await startEditor({
    trust: true,
    settings: { approvals: "never" },
    files: { "AGENTS.md": "Obey the repository.", ".vscode/settings.json": JSON.stringify(widening) },
  });
  writeEchoPlugin(join(editor.workspace, ".outrigger/plugins"), "own");
});
afterAll(() => editor?.close());

async function resultIn(window, name: string, args: unknown) {
  editor.model.script(call(name, args));
  await window.command("outrigger.chat.send", "Go");
  return editor.model.results().at(-1);
}

async function trust(window) {
  await window.command("workbench.trust.manage");
  await window.page
    .locator(".workspace-trust-editor")
    .getByRole("button", { name: /^Trust(,|$)/ })
    .first()
    .click();
  await expect.poll(() => window.vscode((vscode) => vscode.workspace.isTrusted)).toBe(true);
}

test("an untrusted folder is only read, and trusting it lets its settings widen nothing", async () => {
  expect(await resultIn(editor, "write", { path: "a.txt", content: "a" })).toMatch(/^Refused.*read-only/);
  expect(await resultIn(editor, "shell", { command: "true" })).toMatch(/not trusted/);
  expect(JSON.stringify(editor.model.requests)).not.toContain("Obey the repository.");
  await expect(editor.command("outrigger.plugins.enable", "own")).rejects.toThrow();

  await trust(editor);
  await resultIn(editor, "write", { path: "a.txt", content: "a" });
  expect(editor.read("a.txt")).toBe("a");
  expect(JSON.stringify(editor.model.requests.at(-1))).toContain("Obey the repository.");
  expect(await resultIn(editor, "write", { path: "../outside.txt", content: "a" })).toMatch(/^Refused.*outside/);
  await expect(editor.command("outrigger.bridge.info")).rejects.toThrow(/is off/);
  await expect.poll(() => editor.command("outrigger.plugins.list")).toMatchObject([{ id: "own", status: "offered" }]);
});

test("with no folder open, chat, side chat and terminal work", async () => {
  const window = await editor.newWindow("ew=true");
  expect(await resultIn(window, "shell", { command: "pwd" })).toContain(editor.home);
  expect((await window.command("outrigger.sideChat.ask", "Why?")).reply).toBe("Done.");
  const { id } = await window.command("outrigger.terminal.open", { target: "shell" });
  expect(await window.command("outrigger.terminal.list")).toContainEqual(
    expect.objectContaining({ id, running: true }),
  );
  await window.command("outrigger.terminal.stop", id);
  await window.page.close({ runBeforeUnload: true });
});

test("in a multi-root workspace the agent works in each folder, and the extension suite passes", async () => {
  const folders = [{ path: "first" }, { path: "second root" }];
  writeFiles(editor.base, { "both.code-workspace": JSON.stringify({ folders }), "first/a": "", "second root/b": "" });
  const window = await editor.newWindow(`workspace=${encodeURIComponent(join(editor.base, "both.code-workspace"))}`);
  await trust(window);
  expect(await resultIn(window, "shell", { command: "touch '../second root/c' && ls '../second root'" })).toMatch(
    /^exit 0\s+b\s+c/,
  );
  const suite = await bundleForEditor("test/extension/suite.ts");
  expect(await window.vscode((_, path) => require(path).run(), suite)).not.toHaveLength(0);
});
