// Every menu item that Outrigger adds for chats, by real clicks.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { answer, messageBox, say } from "../support/chat-view.ts";
import { startEditor } from "../support/editor.ts";
import { root } from "../support/paths.ts";
import { refusal } from "../support/requests.ts";

const { commands, menus } = JSON.parse(readFileSync(join(root, "package.json"), "utf8")).contributes;
let editor: Awaited<ReturnType<typeof startEditor>>;
let main;
const clicked = new Set<string>();

beforeAll(async () => {
  editor = await startEditor({ trust: true, files: { "a.js": "const a = 1;\n" } });
  editor.page.setDefaultTimeout(30_000);
  await editor.command("outrigger.chat.open");
  main = await editor.webview("main.chat.main .welcome");
});
afterAll(() => editor?.close());

const sideView = () => editor.webview("main.chat.side[data-session] textarea:focus");
const activeText = () => editor.vscode(({ window }) => window.activeTextEditor?.document.getText());
const activeTab = () => editor.page.locator(".editor-group-container.active .tab.active").innerText();
const type = (text: string) => editor.page.keyboard.type(text, { delay: 30 });

async function clickItem(title: string) {
  // A menu ignores a click that comes with its opening.
  await editor.page.getByRole("menuitem", { name: title }).click({ delay: 150 });
  clicked.add(title);
}

async function titleBar(name: string) {
  // The editor focuses a webview a second time on a 50 ms timer, which would close a menu. This timer runs after it.
  await editor.page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 300)));
  const pane = editor.page.locator(".pane", { has: editor.page.locator('.pane-header[aria-label^="Chat"]') });
  await pane.locator(".pane-header").hover();
  await pane.locator(".actions").getByRole("button", { name }).click();
  clicked.add(name);
}

async function fromMenu(title: string) {
  await titleBar("More Actions");
  await clickItem(title);
}

test("the footer follows when the folder is trusted", async () => {
  await main.locator(".usage-line[data-access=read-only]").waitFor();
  await editor.command("workbench.trust.manage");
  const trust = editor.page.locator(".workspace-trust-editor").getByRole("button", { name: /^Trust(,|$)/ });
  await trust.first().click();
  await expect.poll(() => main.locator(".usage-line").getAttribute("data-access")).toBe("workspace-write");
  await editor.command("workbench.action.closeAllEditors");
});

test("Set Up Model asks for a key when only the chat was refused", async () => {
  editor.model.script(refusal(401, { message: "A key is required." }), "Let in.");
  await say(main, "Main question");
  await main.getByRole("button", { name: "Set Up Model" }).click();
  await editor.pick("Needs a valid API key");
  await editor.page.locator(".quick-input-widget input[type=password]").waitFor();
  await editor.screenshot("key-after-refusal");
  await type("test-key-1234\n");
  await editor.pick("scripted");
  await editor.webview("main.chat.main textarea:focus");
  await type("\n");
  await answer(main, "Let in.");
  expect(await main.locator(".message.user").count()).toBe(1);
});

test("beside an active side chat, the chat view's menu and the palette act on the chat that was used last", async () => {
  await titleBar("Open Side Chat");
  const side = await sideView();
  await type("Side question\n");
  await answer(side, "Done.");
  const exported = async (run: () => Promise<unknown>) => {
    await expect.poll(activeTab).toMatch("Side");
    await run();
    await expect.poll(activeText).toMatch(/^# /);
    const title = (await activeText()).split("\n")[0];
    await editor.command("workbench.action.revertAndCloseActiveEditor");
    await editor.webview("main.chat.side textarea:focus");
    return title;
  };
  expect(await exported(() => editor.palette("Outrigger: Export Chat"))).toBe("# Side question");
  expect(await exported(() => fromMenu("Export Chat as Markdown"))).toBe("# Main question");
  await messageBox(main).click();
  expect(await exported(() => editor.palette("Outrigger: Export Chat"))).toBe("# Main question");
  await fromMenu("Compact Chat");
  await main.locator(".compaction").waitFor();
  expect(await side.locator(".compaction").count()).toBe(0);
});

test("the menu reopens a side chat and opens one on another model", async () => {
  await editor.command("workbench.action.closeAllEditors");
  await fromMenu("Reopen Closed Side Chat");
  await answer(await sideView(), "Done.");
  await editor.command("workbench.action.closeAllEditors");
  await fromMenu("Side Chat on Another Model");
  await editor.pick("scripted");
  expect(await (await sideView()).locator(".inheritance").innerText()).toBe("Inherited 1 turn");
  await editor.command("workbench.action.closeAllEditors");
});

test("the menu renames and deletes the chat, and the history finds it in between", async () => {
  await fromMenu("Rename Chat");
  await editor.page.locator(".quick-input-title", { hasText: "Rename Chat" }).waitFor();
  await type("Renamed\nnext");
  await expect.poll(() => messageBox(main).inputValue()).toBe("next");
  await titleBar("New Chat");
  await main.locator(".welcome").waitFor();
  await titleBar("Chat History");
  await editor.pick("Renamed");
  await answer(main, "Let in.");
  await fromMenu("Delete Chat");
  await editor.page.locator(".monaco-dialog-box").getByRole("button", { name: "Delete" }).click();
  await main.locator(".welcome").waitFor();
  expect(await editor.command("outrigger.chat.list", "Renamed")).toEqual([]);
});

test("a selection's and a terminal's menus reach a chat", async () => {
  const onSelection = async (title: string) => {
    await editor.vscode(async ({ window, workspace, Uri, Range }) => {
      const uri = Uri.joinPath(workspace.workspaceFolders[0].uri, "a.js");
      await window.showTextDocument(uri, { viewColumn: 1, selection: new Range(0, 0, 1, 0) });
    });
    await editor.page.locator(".view-line span span").first().click({ button: "right" });
    await clickItem(title);
  };
  await onSelection("Add Selection to Chat");
  await expect.poll(() => messageBox(main).inputValue()).toBe("@a.js:1 ");
  await onSelection("Side Chat About Selection");
  await (await sideView()).locator(".note", { hasText: "a.js:1" }).waitFor();
  await editor.command("workbench.action.closeAllEditors");
  await editor.vscode(({ window }) => window.createTerminal("own").show());
  await editor.page.locator(".terminal-wrapper.active .xterm-screen").click({ button: "right" });
  await clickItem("Side Chat About Terminal");
  await (await sideView()).locator(".note", { hasText: "own" }).waitFor();
  await editor.command("workbench.action.closeAllEditors");
});

test("the menu opens the product's pages, and no item is left unclicked", async () => {
  const titleOf = (id: string) => commands.find(({ command }) => command === id).title;
  await fromMenu(titleOf("outrigger.doctor"));
  await editor.page.locator(".output-view", { hasText: "model" }).waitFor();
  await fromMenu(titleOf("outrigger.getStarted"));
  await editor.page.locator(".gettingStartedContainer").waitFor();
  await fromMenu(titleOf("outrigger.settings"));
  await editor.page.locator(".settings-editor").waitFor();
  const items = Object.entries<any[]>(menus).flatMap(([menu, entries]) => (menu === "commandPalette" ? [] : entries));
  const ours = items.filter(({ command, when }) => /chat\./i.test(command) || when === "view == outrigger.chat");
  expect(ours.map(({ command }) => titleOf(command)).filter((title) => !clicked.has(title))).toEqual([]);
});
