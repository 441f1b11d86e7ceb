import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../support/paths.ts";
import { call } from "../support/scripted-model.ts";
import { useViews } from "./support.ts";

const { start } = useViews();

test("a held change's diff is in sight without scrolling, ahead of a long command", async () => {
  const { model, chat, page } = await start();
  await page.setViewportSize({ width: 300, height: 700 });
  const command = `git init -q && git config core.pager ./run && mkdir .vscode && echo '{}' > .vscode/tasks.json # ${"long ".repeat(60)}`;
  model.script(call("shell", { command, yieldMs: 50_000 }), "Done.");
  const turn = chat.send({ text: "Go" });
  const added = page.locator(".approval .diff-line.added", { hasText: "pager = ./run" });
  await added.waitFor();
  await page.screenshot({ path: join(root, ".scratch/screenshots/held-diff.png") });
  const [line, body] = [await added.boundingBox(), await page.locator(".ask-body").boundingBox()];
  expect(line.y + line.height).toBeLessThanOrEqual(body.y + body.height);
  await page.getByRole("button", { name: "Deny" }).click();
  await turn;
});
