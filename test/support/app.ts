import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { createApp, type Ports } from "../../src/app/app.ts";
import { Emitter } from "../../src/base/emitter.ts";
import { root } from "./paths.ts";
import { startScriptedModel } from "./scripted-model.ts";

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A throwaway home, store and workspace. The workspace's name has a space and an accent on purpose. */
export function makeFolders(base = realpathSync(mkdtempSync(join(tmpdir(), "outrigger-test-")))) {
  const folders = { base, home: join(base, "home"), storage: join(base, "storage"), workspace: join(base, "my café") };
  for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true });
  return folders;
}

/** Only what programs need to start: no key, proxy or address of the person who runs the tests. */
export function cleanEnv(home: string) {
  const { PATH, SystemRoot, TMPDIR } = process.env;
  const env = { PATH, SystemRoot, TMPDIR, HOME: home, LANG: "C.UTF-8", SHELL: "/bin/bash" };
  return Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined));
}

/**
 * The whole product on throwaway folders, with a scripted model. Options: `settings` (without the prefix), `files`,
 * `env`, `ports` (overrides), and `base` to open another window on an earlier app's folders. Call `close` at the end.
 */
export async function startApp(options: any = {}) {
  const folders = makeFolders(options.base);
  writeFiles(folders.workspace, options.files ?? {});
  const model = await startScriptedModel();
  const values = { ...model.settings, ...options.settings };
  const changed = new Emitter();
  const secrets = new Map();
  const ports: Ports = {
    distDir: join(root, "dist"),
    storageDir: folders.storage,
    windowId: basename(folders.base),
    env: { ...cleanEnv(folders.home), ...options.env },
    settings: {
      get: (key) => values[key],
      async update(key, value) {
        values[key] = value;
        changed.fire();
      },
      onDidChange: changed.event,
    },
    secrets: {
      get: async (key) => secrets.get(key),
      store: async (key, value) => void secrets.set(key, value),
      delete: async (key) => void secrets.delete(key),
    },
    workspace: { folders: () => [folders.workspace], trusted: () => true },
    privatePaths: [],
    notify: (_level, message) => void world.notifications.push(message),
    async confirm(_asker, request) {
      world.confirmations.push(request);
      return world.confirm;
    },
    ...options.ports,
  };
  const app = createApp(ports);
  const world = {
    ...folders,
    ports,
    model,
    app,
    chat: app.currentChat.get(),
    notifications: [] as string[],
    /** Approvals asked outside any chat, and the answer that they get. */
    confirmations: [] as any[],
    confirm: false,
    read: (name: string) => readFileSync(join(folders.workspace, name), "utf8"),
    /** Has the model make one call in a turn of its own, and returns the logged result. */
    async callTool(name: string, args: unknown, chat = world.chat) {
      model.script({ calls: [[name, args]] }, "Done.");
      const { error } = await chat.send({ text: `Call ${name}.` });
      if (error) throw new Error(error.message);
      return chat.events().findLast(({ type }) => type === "tool-result");
    },
    /** Gives this answer to each of the chat's approvals from now on, and returns the growing list of requests. */
    answerApprovals(answer: "allow" | "always" | "deny", chat = world.chat) {
      const requests: any[] = [];
      chat.onEvent((event) => {
        if (event.type !== "approval") return;
        requests.push(event.request);
        chat.replies.approve(event.approvalId, answer);
      });
      return requests;
    },
    /** As a window reload does. `app` and `chat` are new objects afterwards. */
    async reload() {
      await world.app.dispose();
      world.app = createApp(ports);
      world.chat = world.app.currentChat.set(await world.app.chats.openOrCreate(world.chat.id));
    },
    async close() {
      // The terminal host would keep them for a window that never comes back.
      const { terminals } = world.app;
      await Promise.all((await terminals.list()).map(({ id }) => terminals.remove(id)));
      await world.app.dispose();
      model.close();
      if (!options.base) rmSync(folders.base, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  return world;
}
