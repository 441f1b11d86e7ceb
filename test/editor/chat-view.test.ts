import { afterAll, beforeAll, expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { call } from "../support/scripted-model.ts";
import { seriousFindings } from "../webview/axe.ts";
import { section } from "../webview/material.ts";

const THEMES = {
  "Light Modern": "vscode-light",
  "Default High Contrast": "vscode-high-contrast",
  "Default High Contrast Light": "vscode-high-contrast-light",
  "Dark Modern": "vscode-dark",
};

let editor: Awaited<ReturnType<typeof startEditor>>;
let main;
const violations: string[] = [];

beforeAll(async () => {
  editor = await startEditor({ files: { "src/app.ts": "export const a = 1;\nexport const b = 2;\n" } });
  editor.page.on("console", (message) => {
    const ours = message.location().url.includes("dist/webview") || message.text().includes("dist/webview");
    if (ours && message.type() === "error") violations.push(message.text());
  });
  await editor.command("outrigger.chat.open");
  main = await editor.webview(".chat.main .welcome");
});
afterAll(() => editor?.close());

const button = (frame, name: string | RegExp) => frame.getByRole("button", { name, exact: true });
const box = (frame) => frame.getByRole("textbox", { name: "Message" });
const activeFile = () =>
  editor.vscode(({ window: { activeTextEditor: shown } }) => ({
    name: shown?.document.fileName.split("/").at(-1),
    line: shown && shown.selection.active.line + 1,
    text: shown?.document.getText(),
  }));

test("a mention is completed, and the reply's code and links reach the editor", async () => {
  editor.model.script(call("edit", { path: "src/app.ts", oldText: "b = 2", newText: "b = 3" }), section(2));
  await box(main).pressSequentially("Mend @ap");
  await main.getByRole("option", { name: "app.ts src/" }).click();
  await box(main).press("Enter");
  await main.waitForSelector(".answer .syntax-keyword");
  expect(await main.locator(".user .chip").allTextContents()).toEqual(["src/app.ts"]);

  await main.getByRole("link", { name: "src/app.ts:2" }).click();
  await expect.poll(activeFile).toMatchObject({ name: "app.ts", line: 2 });
  await button(main, "Copy Code").click();
  await expect.poll(() => editor.vscode((vscode) => vscode.env.clipboard.readText())).toMatch(/^export function step2/);
  await button(main, "Insert at Cursor").click();
  await expect.poll(async () => (await activeFile()).text).toContain("a = 1;\nexport function step2");
  await editor.command("workbench.action.revertAndCloseActiveEditor");
});

test("a side chat takes typing at once, and in no theme does axe find anything serious", async () => {
  await button(main, /^Edit src/).click();
  editor.model.script(call("shell", { command: "uname -s", network: true }), section(3));
  await box(main).fill("Which system is this?");
  await box(main).press("Enter");
  await main.waitForSelector(".approval");
  await button(main, "Side Chat from Here").last().click();
  const side = await editor.webview(".chat.side textarea:focus");
  await editor.page.keyboard.type("Why?\n");
  await side.waitForSelector(".answer .syntax-keyword");

  for (const [theme, kind] of Object.entries(THEMES)) {
    await editor.vscode(
      (vscode, name) => vscode.workspace.getConfiguration("workbench").update("colorTheme", name, true),
      theme,
    );
    for (const frame of [main, side]) {
      await frame.waitForSelector(`body[data-vscode-theme-kind="${kind}"]`);
      expect(await seriousFindings(frame), theme).toEqual([]);
    }
    await editor.screenshot(`chat-${kind}`);
  }
  expect(await main.evaluate(() => [...document.fonts].map(({ status }) => status))).toEqual(["loaded"]);
  expect(violations).toEqual([]);
});

test("a draft survives a reload of the window", async () => {
  await button(main, "Deny").click();
  await main.waitForSelector("[data-status=idle]");
  await box(main).fill("Half a thought");
  await editor.page.waitForTimeout(1_000);
  await editor.reload();
  main = await editor.webview(".chat.main .answer");
  expect(await box(main).inputValue()).toBe("Half a thought");
});
