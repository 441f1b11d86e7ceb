import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { Header } from "tar";
import { onTestFinished } from "vitest";
import { createApp } from "../../../src/app/app.ts";
import { writeFiles } from "../../support/app.ts";
import { testApp } from "../../support/fixture.ts";

type Files = Record<string, string | Uint8Array>;

export function scratchFolder(files: Files = {}): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "outrigger-install-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

/** A plugin whose command `say` prints `says`. `init` is more source for its init(api). */
export function pluginFiles(id: string, options: any = {}): Files {
  const { says = "hello", version = "1.0.0", hostApi = ["fs"], deps = [], imports = "", init = "", manifest } = options;
  return {
    "package.json": JSON.stringify({ name: id, version, wellspring: { sandbox: { hostApi } }, ...manifest }),
    "index.ts": `${imports}
      export const setup = () => ({
        id: "${id}", name: "The ${id}", version: "${version}", status: "ok", deps: ${JSON.stringify(deps)},
        commands: [{ name: "say", summary: "Say It", run: ({ output }): void => output.print(\`${says}\`) }],
        async init(api) { ${init} },
      });`,
  };
}

export const under = (folder: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));

export const zipOf = (files: Files, options = {}): Uint8Array =>
  zipSync(Object.fromEntries(Object.entries(files).map(([name, content]) => [name, Buffer.from(content)])), options);

/** An entry given as an object is a header's fields, for links and the like. */
export function tarOf(entries: Record<string, any>): Buffer {
  const blocks = Object.entries(entries).flatMap(([path, content]) => {
    const isFile = typeof content === "string" || content instanceof Uint8Array;
    const body = Buffer.from(isFile ? content : "");
    const header = new Header({ path, size: body.length, type: "File", mode: 0o644, ...(isFile ? {} : content) });
    header.encode();
    return [header.block!, body, Buffer.alloc(-body.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/** A server on loopback. A route's value is bytes, JSON, or a function that writes the response. */
export async function mockServer() {
  const routes: Record<string, any> = {};
  const server = createServer((request, response) => {
    const found = routes[decodeURIComponent(request.url!)];
    if (typeof found === "function") return found(response);
    response.writeHead(found ? 200 : 404);
    response.end(found instanceof Uint8Array ? found : JSON.stringify(found ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, routes };
}

export const accept = { consent: async () => true };

/** An app with short ways to install and run. `asked` has each request for consent. */
export async function installWorld(options = {}) {
  const world = await testApp(options);
  const asked: any[] = [];
  const operations = () => world.app.plugins.operations;
  const answering = (answer: boolean) => ({
    async consent(request) {
      asked.push(request);
      return answer;
    },
  });
  return Object.assign(world, {
    asked,
    operations,
    answering,
    install: (source: string, more = {}) => operations().install(source, { ...answering(true), ...more }),
    /** Writes the plugin's folder, outside the workspace, and returns it. */
    write(id: string, plugin = {}) {
      writeFiles(join(world.base, "sources", id), pluginFiles(id, plugin));
      return join(world.base, "sources", id);
    },
    say: async (id: string, app = world.app) => (await app.plugins.operations.run(id, "say", [])).stdout.trim(),
    statuses: async (app = world.app) =>
      Object.fromEntries((await app.plugins.operations.list()).map(({ id, status }) => [id, status])),
    /** The folders of installed code, and whatever an install has left behind. */
    codeFolders() {
      const folder = join(world.storage, "plugins/code");
      return existsSync(folder) ? readdirSync(folder) : [];
    },
    anotherWindow(ports = {}) {
      const app = createApp({ ...world.ports, windowId: "second", ...ports });
      onTestFinished(() => app.dispose());
      return app;
    },
  });
}
