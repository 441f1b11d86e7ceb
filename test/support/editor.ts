import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { which } from "../../scripts/lib/run.mjs";
import { makeFolders, writeFiles } from "./app.ts";
import { startCodeServer } from "./code-server.ts";
import { root } from "./paths.ts";
import { startScriptedModel } from "./scripted-model.ts";

const BROWSER_FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--disable-gpu",
];

/** Runs a function in an extension host. It is sent as text, so it can use only its arguments and `require`. */
function remoteCaller(socket) {
  const pending = new Map();
  let lastId = 0;
  socket.on("error", () => {});
  createInterface(socket)
    .on("error", () => {})
    .on("line", (line) => {
      const { id, value, error } = JSON.parse(line);
      if (error === undefined) pending.get(id).resolve(value);
      else pending.get(id).reject(new Error(error));
    });
  return (fn, ...args) =>
    new Promise<any>((resolve, reject) => {
      pending.set(++lastId, { resolve, reject });
      socket.write(`${JSON.stringify({ id: lastId, source: String(fn), args })}\n`);
    });
}

async function openWindow(page, driver, url: string) {
  let caller;
  const load = async (navigate) => {
    const connected = once(driver, "connection", { signal: AbortSignal.timeout(120_000) });
    const [[socket]] = await Promise.all([connected, navigate()]).catch(async (cause) => {
      throw new Error(`The extension host did not start. The page says: ${await page.innerText("body")}`, { cause });
    });
    caller = remoteCaller(socket);
    await page.waitForSelector(".monaco-workbench .statusbar");
  };
  await load(() => page.goto(url));
  const row = (text: string) => page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first();
  const window = {
    page,
    /** `await vscode((vscode, a) => vscode.window.terminals.length + a, 1)` */
    vscode: (fn, ...args) => caller(fn, ...args),
    command: (id: string, ...args) =>
      caller((vscode, name, rest) => vscode.commands.executeCommand(name, ...rest), id, args),
    /** Without the `outrigger.` prefix. */
    configure: (key: string, value: unknown) =>
      caller(
        (vscode, [name, given]) =>
          vscode.workspace.getConfiguration("outrigger").update(name, given ?? undefined, true),
        [key, value],
      ),
    /** Runs the palette entry whose title has this text. */
    async palette(title: string) {
      // A webview that is still loading swallows the key or takes the focus back, and the list is fixed when it opens.
      for (let attempt = 1; ; attempt++) {
        try {
          await page.keyboard.press("F1");
          await page.locator(".quick-input-widget input").fill(`>${title}`, { timeout: 4_000 });
          return await row(title).click({ timeout: 4_000 });
        } catch (error) {
          if (attempt === 8) throw error;
          await page
            .locator(".quick-input-widget input")
            .press("Escape", { timeout: 500 })
            .catch(() => {});
        }
      }
    },
    /** Clicks the row of the open picker that has this text. */
    pick: (text: string) => row(text).click(),
    terminalText: async () =>
      (await page.locator(".terminal-wrapper.active .xterm-rows").innerText()).replaceAll("\u00a0", " "),
    /** The frame of the newest webview that has an element matching `selector`. */
    async webview(selector: string) {
      for (const started = Date.now(); Date.now() - started < 60_000; await page.waitForTimeout(50)) {
        for (const frame of page.frames().slice(1).reverse()) {
          if (
            await frame
              .locator(selector)
              .count()
              .catch(() => 0)
          )
            return frame;
        }
      }
      throw new Error(`No webview has ${selector}.`);
    },
    reload: () => load(() => void window.command("workbench.action.reloadWindow").catch(() => {})),
    /** Writes `.scratch/screenshots/<name>.png`. */
    async screenshot(name: string) {
      mkdirSync(join(root, ".scratch/screenshots"), { recursive: true });
      await page.screenshot({ path: join(root, ".scratch/screenshots", `${name}.png`) });
    },
  };
  return window;
}

/**
 * The packaged VSIX in a real VS Code, on a throwaway workspace, with a scripted model. Options: `settings` (without
 * the prefix), `editorSettings` (full names), `files`, `env`, `extensions` (folders), `trust` (turns Workspace Trust on),
 * and two functions of the folders: `prepare` runs before the editor starts, and `query` says what to open.
 * Call `close` at the end.
 */
export async function startEditor(options: any = {}) {
  const folders = makeFolders();
  writeFiles(folders.workspace, options.files ?? {});
  options.prepare?.(folders);
  const model = await startScriptedModel();
  const ours = Object.entries({ ...model.settings, ...options.settings }).map(([key, value]) => [
    `outrigger.${key}`,
    value,
  ]);
  const driverPath = join(folders.base, "driver.sock");
  const driver = createServer().listen(driverPath).unref();
  const [server, browser] = await Promise.all([
    startCodeServer(folders, {
      settings: { ...Object.fromEntries(ours), ...options.editorSettings },
      env: { OUTRIGGER_TEST_DRIVER: driverPath, ...options.env },
      extensions: [join(root, "test/support/driver"), ...(options.extensions ?? [])],
      trust: options.trust,
    }),
    chromium.launch({ executablePath: which("chromium", "chromium-browser", "google-chrome"), args: BROWSER_FLAGS }),
  ]);
  const close = async () => {
    await browser.close();
    await server.stop();
    driver.close();
    model.close();
    rmSync(folders.base, { recursive: true, force: true, maxRetries: 5 });
  };
  try {
    const context = await browser.newContext({
      viewport: { width: 1400, height: 860 },
      permissions: ["clipboard-read", "clipboard-write"],
    });
    context.setDefaultTimeout(60_000);
    const folderQuery = `folder=${encodeURIComponent(folders.workspace)}`;
    const newWindow = async (query = folderQuery) =>
      openWindow(await context.newPage(), driver, `${server.url}/?${query}`);
    const read = (name: string) => readFileSync(join(folders.workspace, name), "utf8");
    return { ...folders, ...(await newWindow(options.query?.(folders))), model, server, read, newWindow, close };
  } catch (error) {
    await close();
    throw error;
  }
}
