// From the command to a panel that takes typing, in the real editor.
import { startEditor } from "../test/support/editor.ts";
import { compare, report } from "./support.ts";

const RUNS = 15;

/** Runs in every frame, and notes when a text box first has the keyboard. */
function watchFocus() {
  if (window === top) return;
  const timer = setInterval(() => {
    if (document.activeElement?.tagName !== "TEXTAREA" || !document.hasFocus()) return;
    clearInterval(timer);
    window.tookFocus(Date.now());
  }, 4);
}

function openEmptyPanel(vscode) {
  const started = Date.now();
  const panel = vscode.window.createWebviewPanel("empty", "Empty", vscode.ViewColumn.Beside, { enableScripts: true });
  panel.webview.html = `<textarea></textarea><script>
    onfocus = () => document.querySelector("textarea").focus();
    if (document.hasFocus()) onfocus();
  </script>`;
  return started;
}

async function openSideChat(vscode, options) {
  const started = Date.now();
  await vscode.commands.executeCommand("outrigger.sideChat.open", options);
  return started;
}

const editor = await startEditor();
try {
  const { page } = editor;
  let focused = (_: { frame: any; time: number }) => {};
  await page.exposeBinding("tookFocus", ({ frame }, time) => focused({ frame, time }));
  await page.addInitScript(watchFocus);
  const { sessionId: sourceId } = await editor.command("outrigger.chat.send", "Hello");

  async function untilTyping(open, options?): Promise<number> {
    const focus = new Promise<{ frame: any; time: number }>((resolve) => (focused = resolve));
    const started = await editor.vscode(open, options);
    const { frame, time } = await focus;
    await page.keyboard.type("x");
    await frame.waitForFunction(() => document.activeElement.value === "x");
    await editor.command("workbench.action.closeAllEditors");
    // Lets the editor finish taking the panel down.
    await page.waitForTimeout(500);
    return time - started;
  }

  const empty = () => untilTyping(openEmptyPanel);
  const ways = {
    "Command to a side chat that takes typing": () => untilTyping(openSideChat),
    "The same from a program, where no input box catches keys meanwhile": () => untilTyping(openSideChat, { sourceId }),
  };
  for (const [name, ours] of Object.entries(ways)) {
    await compare(1, ours, empty);
    report(name, { ...(await compare(RUNS, ours, empty)), against: "an empty webview panel", maxRatio: 1.1 });
  }
} finally {
  await editor.close();
}
