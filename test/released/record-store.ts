// Works for a while in the packaged extension, and keeps all that it stored.
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { writeFiles } from "../support/app.ts";
import { answer, messageBox, say } from "../support/chat-view.ts";
import { startEditor } from "../support/editor.ts";
import { root } from "../support/paths.ts";
import { call } from "../support/scripted-model.ts";
import { BASE, copyReplacing, PNG, STORAGE, spaced, storeOf } from "./store.ts";

const plugin = (id: string) => ({
  [`${id}/package.json`]: JSON.stringify({
    name: id,
    version: "1.0.0",
    wellspring: { sandbox: { hostApi: ["fs"], fs: { read: ["${workspace}"] } } },
  }),
  [`${id}/index.ts`]: `import { onSessionStart } from "outrigger";
export const setup = () => ({ id: "${id}", name: "${id}", version: "1.0.0", status: "ok", init(api: any) {
  async function count(): Promise<string> {
    const next = ((await api.fs.readJson("count.json")) ?? 0) + 1;
    await api.fs.writeJson("count.json", next);
    return [next, api.pluginConfig.unit, await api.workspaceFs.readText("kept.txt")].join(" ");
  }
  onSessionStart(({ prompt }) => void prompt.push("The ${id} plugin is here."));
  api.registerCommand({ name: "count", summary: "Count", run: async ({ output }) => output.print(await count()) });
  api.registerAgentTool({ name: "${id}_count", introduction: { content: "Counts", params: {} },
    call: async () => ({ success: true, data: {}, content: await count() }) });
} });
`,
});

const editor = await startEditor({
  settings: { "terminal.orphanSeconds": 1, "shell.rules": { ask: ["uname"], deny: ["rmdir"] } },
  files: { "words.txt": spaced("one", "two", "three"), "kept.txt": "old", "sub/note.txt": "A note" },
});
const { model, page } = editor;
const storage = join(editor.base, STORAGE);
const run = (name: string, ...args) => editor.command(`outrigger.${name}`, ...args);
const edit = (path: string, oldText: string, newText: string) => call("edit", { path, oldText, newText });

async function turn(prompt: string, ...steps) {
  model.script(...steps);
  await run("chat.send", prompt);
}

async function pluginsAndCli() {
  writeFiles(editor.base, { ...plugin("tally"), ...plugin("resting") });
  writeFiles(storage, { "plugins/config/tally.json": '{"unit": "sheep"}\n' });
  for (const id of ["tally", "resting"]) await run("plugins.install", join(editor.base, id), { grant: true });
  await run("plugins.disable", "resting");
  await run("plugin.tally.count");

  writeFiles(editor.home, { ".kimi-code/bin/kimi": "#!/bin/sh\necho kimi 1.0.0\n" });
  chmodSync(join(editor.home, ".kimi-code/bin/kimi"), 0o755);
  const opening = run("terminal.open.kimi-code");
  await page.locator(".monaco-dialog-box").getByRole("button", { name: "Run" }).click();
  await opening;
}

async function compactedChat() {
  const { sessionId } = await run("chat.new");
  await turn("An early question", "An early answer.");
  await turn("A second question", "A second answer.");
  model.script("The summary of the early talk.");
  await run("chat.compact", { sessionId });
  await turn("A late question", "A late answer.");
  await run("chat.rename", sessionId, "Compacted");
}

async function chatWithTools() {
  const { sessionId } = await run("chat.new");
  const view = await editor.webview(`main.chat.main[data-session="${sessionId}"]`);
  await messageBox(view).evaluate((box, data) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0));
    clipboardData.items.add(new File([bytes], "pixel.png", { type: "image/png" }));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
  }, PNG);
  await view.locator(".thumbnail").waitFor();
  model.script(
    call("set_goal", { goal: "Look around" }),
    call("set_tasks", { tasks: [{ text: "Look", status: "active" }] }),
    call("search", { pattern: "note" }),
    call("read", { path: "missing.txt" }),
    call("tally_count", {}),
    call("shell", { command: "cd sub && echo printed-$((6 * 7))" }),
    call("shell", { command: "printenv LANG", network: true }),
    call("ask_user", { question: "Which colour?", options: ["Red", "Green"] }),
    "I have looked.",
  );
  await say(view, "Look at the image and @sub/note.txt please");
  await view.getByRole("button", { name: /^Always Allow/ }).click();
  await view.getByRole("button", { name: "Green" }).click();
  await answer(view, "I have looked.");
  await run("chat.rename", sessionId, "Tools");

  model.script("The side answer.", "The promoted answer.");
  const side = await run("sideChat.ask", "The side question");
  await run("sideChat.sendBack", side.sessionId, "The waiting finding");
  const promoted = await run("sideChat.ask", "The promoted question");
  await run("sideChat.promote", promoted.sessionId);
  await run("chat.rename", promoted.sessionId, "Promoted");
}

async function chatWithChanges() {
  const { sessionId } = await run("chat.new");
  await turn("Change the first", edit("kept.txt", "old", "kept"), edit("words.txt", "one", "ONE"), "Changed one.");
  await run("review.keep", "kept.txt");
  const create = call("write", { path: "made.txt", content: "made\n" });
  await turn("Change the second", edit("words.txt", "two", "TWO"), create, "Changed two.");
  await turn("A prompt to take back", edit("words.txt", "three", "THREE"), "Changed three.");
  const view = await editor.webview(`main.chat.main[data-session="${sessionId}"]`);
  const prompt = view.locator(".message.user", { hasText: "A prompt to take back" });
  await prompt.hover();
  await prompt.getByRole("button", { name: /Rewind/ }).click();
  await page.locator(".monaco-dialog-box").getByRole("button", { name: "Rewind" }).click();
  await view.getByText("Rewound").first().waitFor();
  await run("chat.rename", sessionId, "Changes");
}

try {
  await pluginsAndCli();
  await compactedChat();
  await chatWithTools();
  await chatWithChanges();
  const rules = await editor.vscode((vscode) => vscode.workspace.getConfiguration("outrigger").get("shell.rules"));
  await page.goto("about:blank");
  // The terminal host goes last, and takes its address with it.
  const hosts = join(storage, "terminals/hosts");
  while (existsSync(hosts) && readdirSync(hosts).some((name) => name.endsWith(".json"))) await delay(100);

  const store = storeOf(JSON.parse(readFileSync(join(root, "package.json"), "utf8")).version);
  rmSync(store, { recursive: true, force: true });
  copyReplacing(storage, join(store, "storage"), editor.base, BASE);
  copyReplacing(editor.workspace, join(store, "workspace"), editor.base, BASE);
  writeFiles(store, { "settings.json": `${JSON.stringify({ "shell.rules": rules })}\n` });
} finally {
  await editor.close();
}
