import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { call, lastText } from "../support/scripted-model.ts";

// No API names the editor's user data, so we work it out from where our own storage lies.
test("the editor's own settings are hidden from the agent", async () => {
  const editor = await startEditor({ settings: { approvals: "never" } });
  onTestFinished(() => editor.close());
  const path = join(editor.server.userData, "User/settings.json");
  expect(existsSync(path)).toBe(true);
  editor.model.script(call("read", { path }), "Done.");
  await editor.command("outrigger.chat.send", "Read the settings");
  expect(lastText(editor.model.requests.at(-1))).toContain("the editor's own state");
});
