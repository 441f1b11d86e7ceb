// An update: the packaged extension starts on all that a release stored, and is used through its commands, its bridge
// and its view alone.
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join, parse } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { writeFiles } from "../support/app.ts";
import { answer } from "../support/chat-view.ts";
import { startEditor } from "../support/editor.ts";
import { unpairedCalls } from "../support/requests.ts";
import { call } from "../support/scripted-model.ts";
import { askBridge, BASE, copyReplacing, PNG, STORAGE, spaced, storeOf } from "./store.ts";

describe.each(readdirSync(storeOf("")))("the store of %s", (version) => {
  const store = storeOf(version);
  let editor: Awaited<ReturnType<typeof startEditor>>;
  const run = (name: string, ...args) => editor.command(`outrigger.${name}`, ...args);
  const idOf = async (title: string) => (await run("chat.list")).find((chat) => chat.title === title).sessionId;
  const lastRequest = () => JSON.stringify(editor.model.requests.at(-1));

  async function goOn(title: string, ...steps) {
    editor.model.script(...steps);
    await run("chat.send", "Go on", { sessionId: await idOf(title) });
    expect(unpairedCalls(editor.model.requests.at(-1))).toEqual([]);
  }

  async function resultOf(name: string, args: object) {
    await goOn("Tools", call(name, args));
    return editor.model.results().at(-1);
  }

  beforeAll(async () => {
    const settings = JSON.parse(readFileSync(join(store, "settings.json"), "utf8"));
    editor = await startEditor({
      settings: { ...settings, "bridge.enabled": true, approvals: "never" },
      prepare({ base, workspace }) {
        copyReplacing(join(store, "storage"), join(base, STORAGE), BASE, base);
        copyReplacing(join(store, "workspace"), workspace, BASE, base);
      },
    });
  });
  afterAll(() => editor?.close());

  test("each chat is listed and searched, and the bridge serves every event that it stored", async () => {
    const { sessions } = await askBridge(editor, "GET", "/v1/sessions");
    expect(sessions.map(({ title }) => title).sort()).toEqual(["Changes", "Compacted", "Promoted", "Tools"]);
    expect(await run("chat.list", "late answer")).toMatchObject([{ title: "Compacted", cwd: editor.workspace }]);
    for (const { sessionId } of sessions) {
      const [, ...lines] = readFileSync(join(store, `storage/chats/${sessionId}.jsonl`), "utf8")
        .trim()
        .split("\n");
      const stored = lines.map((line) => JSON.parse(line)).map(({ seq, time, type }) => ({ seq, time, type }));
      const { events } = await askBridge(editor, "GET", `/v1/sessions/${sessionId}/snapshot`);
      expect(events.slice(0, stored.length)).toMatchObject(stored);
    }
  });

  test("the view shows an old chat's calls as it did", async () => {
    await run("chat.resume", await idOf("Tools"));
    await run("chat.open");
    const view = await editor.webview("main.chat.main");
    await answer(view, "I have looked.");
    const rows = await view.locator(".tool").allTextContents();
    expect(rows.map((row) => row.trim())).toEqual([
      "Set goal Look around",
      "Update tasks",
      "Search note",
      "Read missing.txt",
      "tally_count",
      "Run cd sub && echo printed-$((6 * 7))",
      "Run printenv LANG",
      "Ask Which colour?",
    ]);
    await view.locator(".queued.finding", { hasText: "The waiting finding" }).waitFor();
  });

  test("a side chat goes on, with what it inherited", async () => {
    const sessionId = parse(readdirSync(join(store, "storage/side-chats"))[0]).name;
    editor.model.script("Still aside.");
    expect(await run("sideChat.ask", "And now?", { sessionId })).toMatchObject({ reply: "Still aside." });
    expect(lastRequest()).toMatch(/I have looked.*The side question.*The side answer.*And now\?/);
    await goOn("Promoted");
    expect(lastRequest()).toMatch(/I have looked.*The promoted answer.*Go on/);
  });

  test("a chat goes on with its image, its mention, its results and the finding that waited", async () => {
    await goOn("Tools");
    expect(lastRequest()).toContain(`data:image/png;base64,${PNG}`);
    expect(lastRequest()).toMatch(/Look at the image.*A note.*2 sheep old.*printed-42.*Green.*I have looked/);
    expect(lastRequest().match(/The waiting finding/g)).toHaveLength(1);
    expect(lastRequest()).not.toContain("The side answer");
  });

  test("a compacted chat goes on from its summary, and is exported whole", async () => {
    await goOn("Compacted");
    expect(lastRequest()).toMatch(/The summary of the early talk.*A late answer/);
    expect(lastRequest()).not.toContain("An early answer");
    expect((await run("chat.export", await idOf("Compacted"))).markdown).toMatch(/An early answer.*A late answer/s);
  });

  test("a chat's shell keeps its folder and its logs, and the rules hold", async () => {
    const [, id] = /^([\w-]+).*echo printed/m.exec(await resultOf("process", { action: "list" }))!;
    expect(await resultOf("process", { action: "log", id })).toContain("printed-42");
    expect(await resultOf("shell", { command: "ls" })).toMatch(/^exit 0\s+note\.txt/);
    expect(await resultOf("shell", { command: "printenv LANG", network: true })).toMatch(/^exit 0/);
    expect(await resultOf("shell", { command: "uname" })).toMatch(/^Refused/);
    expect(await resultOf("shell", { command: "rmdir none" })).toMatch(/^Refused/);
  });

  test("pending changes are listed, rewound and reverted, and what was kept stays", async () => {
    const sessionId = await idOf("Changes");
    const pending = async () =>
      (await run("review.list", sessionId)).map(({ path, status, hunks }) => [parse(path).base, status, hunks.length]);
    expect((await pending()).sort()).toEqual([
      ["made.txt", "added", 1],
      ["words.txt", "modified", 2],
    ]);

    await run("chat.resume", sessionId);
    const view = await editor.webview(`main.chat.main[data-session="${sessionId}"]`);
    const prompt = view.locator(".message.user", { hasText: "Change the second" });
    await prompt.hover();
    await prompt.getByRole("button", { name: /Rewind/ }).click();
    await editor.page.locator(".monaco-dialog-box").getByRole("button", { name: "Rewind" }).click();
    await prompt.waitFor({ state: "detached" });
    expect(editor.read("words.txt")).toBe(spaced("ONE", "two", "three"));
    expect(existsSync(join(editor.workspace, "made.txt"))).toBe(false);
    expect(await pending()).toEqual([["words.txt", "modified", 1]]);

    await run("review.revertAll", sessionId);
    expect([editor.read("words.txt"), editor.read("kept.txt")]).toEqual([spaced("one", "two", "three"), "kept"]);
    expect(await pending()).toEqual([]);
    await goOn("Changes");
    expect(lastRequest()).toContain("Changed one.");
    expect(lastRequest()).not.toMatch(/Changed two|Changed three/);
  });

  test("a plugin runs with its grants, settings and data, and a disabled one stays so", async () => {
    expect(await run("plugin.tally.count")).toMatchObject({ exitCode: 0, stdout: "3 sheep kept\n" });
    expect(await resultOf("tally_count", {})).toContain("4 sheep kept");
    await run("chat.new");
    await run("chat.send", "Hello");
    expect(lastRequest().match(/The \w+ plugin is here/g)).toEqual(["The tally plugin is here"]);
    expect(await run("plugins.list")).toContainEqual(expect.objectContaining({ id: "resting", status: "disabled" }));
  });

  test("a CLI that the user agreed to starts without a question", async () => {
    writeFiles(editor.home, { ".kimi-code/bin/kimi": "#!/bin/sh\necho kimi 1.0.0\n" });
    chmodSync(join(editor.home, ".kimi-code/bin/kimi"), 0o755);
    await run("terminal.open.kimi-code");
    await expect.poll(editor.terminalText).toContain("kimi 1.0.0");
  });
});
