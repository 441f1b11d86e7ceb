// Package registries and a git server on loopback, each on a port of its own and so a host of its own to the sandbox.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { strToU8, zipSync } from "fflate";
import { create } from "tar";
import { cleanEnv, writeFiles } from "../support/app.ts";
import { root } from "../support/paths.ts";
import { GITCONFIG } from "./repository.ts";

type Body = string | Uint8Array | undefined;

const manifest = (name: string, more = {}) => JSON.stringify({ name, version: "1.0.0", ...more });
const SOURCES = {
  "npm/tiny/package.json": manifest("tiny"),
  "npm/tiny/index.js": "module.exports = 42;\n",
  "npm/scripted/package.json": manifest("scripted", { scripts: { postinstall: "echo ran > ran" } }),
  "scoped/@own/lib/package.json": manifest("@own/lib"),
  "crates/tiny/Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\n',
  "crates/tiny/src/lib.rs": "pub fn answer() -> u8 { 42 }\n",
  "project/package.json": manifest("project", {
    scripts: { test: "node -e 'require(`tiny`)'" },
    dependencies: { tiny: "1" },
  }),
  "project/.gitignore": "node_modules\n",
  ".gitconfig": GITCONFIG,
};
const WHEEL = {
  "tiny.py": "ANSWER = 42\n",
  "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
  "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
  "tiny-1.0.dist-info/RECORD": "",
};
export const PARENT_POM = "<groupId>own</groupId><artifactId>parent</artifactId><version>1</version>";

export async function startRegistries() {
  const folder = mkdtempSync(join(tmpdir(), "outrigger-registries-"));
  writeFiles(folder, SOURCES);
  const publish = "git init -q; git add -A; git commit -qm first; git update-server-info";
  execFileSync("sh", ["-ec", publish], { cwd: join(folder, "project"), env: cleanEnv(folder) });

  const packed = new Map<string, Buffer>();
  function pack(cwd: string, prefix: string): Buffer {
    const options = {
      cwd,
      prefix,
      gzip: { level: 1 },
      sync: true,
      portable: true,
      file: join(folder, "packed"),
    } as const;
    if (!packed.has(cwd)) create(options, execFileSync("ls", ["-A"], { cwd, encoding: "utf8" }).trim().split("\n"));
    if (!packed.has(cwd)) packed.set(cwd, readFileSync(options.file));
    return packed.get(cwd)!;
  }

  const servers: Server[] = [];
  async function serve(answer: (path: string, url: string) => Body): Promise<string> {
    const server = createServer(({ url = "", headers }, response) => {
      const body = answer(decodeURIComponent(url.slice(1).replace(/\?.*/, "")), `http://${headers.host}`);
      const type = typeof body === "string" && body.startsWith("<a") ? "text/html" : "application/octet-stream";
      response.writeHead(body === undefined ? 404 : 200, { "content-type": type }).end(body);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    servers.push(server);
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  /** Serves each package in these folders, in the one version that is there. */
  const npmRegistry = (...folders: string[]) =>
    serve((path, url) => {
      const name = path.replace(/\/-\/.*/, "");
      const source = folders.map((from) => join(from, name)).find((dir) => existsSync(join(dir, "package.json")));
      if (!source || name.includes("..")) return undefined;
      const tarball = pack(source, "package");
      if (name !== path) return tarball;
      const info = JSON.parse(readFileSync(join(source, "package.json"), "utf8"));
      const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
      const version = { ...info, dist: { tarball: `${url}/${name}/-/package.tgz`, integrity } };
      return JSON.stringify({ name, "dist-tags": { latest: info.version }, versions: { [info.version]: version } });
    });
  const crate = () => pack(join(folder, "crates/tiny"), "tiny-1.0.0");
  const wheel = zipSync(Object.fromEntries(Object.entries(WHEEL).map(([name, text]) => [name, strToU8(text)])));

  const urls = {
    npm: await npmRegistry(join(folder, "npm"), join(root, "node_modules")),
    scoped: await npmRegistry(join(folder, "scoped")),
    pip: await serve((path) => (path.endsWith(".whl") ? wheel : '<a href="/tiny-1.0-py3-none-any.whl">tiny</a>')),
    cargo: await serve((path, url) => {
      if (path === "config.json") return JSON.stringify({ dl: `${url}/crates` });
      const cksum = createHash("sha256").update(crate()).digest("hex");
      if (path === "ti/ny/tiny") return JSON.stringify({ name: "tiny", vers: "1.0.0", deps: [], features: {}, cksum });
      return path.startsWith("crates/") ? crate() : undefined;
    }),
    maven: await serve((path) =>
      path.endsWith("parent-1.pom")
        ? `<project><modelVersion>4.0.0</modelVersion>${PARENT_POM}<packaging>pom</packaging></project>`
        : undefined,
    ),
    git: await serve((path) => {
      const file = join(folder, "project/.git", path);
      return !path.includes("..") && existsSync(file) ? readFileSync(file) : undefined;
    }),
  };
  return {
    urls,
    /** A home folder's settings, which name these registries and no other. */
    home: {
      ".npmrc": `registry=${urls.npm}\n@own:registry=${urls.scoped}\n//registry.invalid/:_authToken=SECRET\naudit=false\nfund=false\nupdate-notifier=false\n`,
      ".config/pip/pip.conf": `[global]\nindex-url = ${urls.pip}/simple\ndisable-pip-version-check = true\n`,
      ".cargo/config.toml": `[source.crates-io]\nreplace-with = "own"\n[registries.own]\nindex = "sparse+${urls.cargo}/"\ntoken = "SECRET"\n`,
      ".m2/settings.xml": `<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${urls.maven}</url></mirror></mirrors></settings>`,
    },
    close() {
      for (const server of servers) server.close().closeAllConnections();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Finds the test's programs from a throwaway home folder, and makes commits that are the same each time. */
export const TOOLS = {
  env: {
    PATH: [join(root, "node_modules/.bin"), join(process.execPath, ".."), "/usr/bin", process.env.PATH].join(":"),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(process.env.HOME ?? "", ".rustup"),
    GIT_AUTHOR_DATE: "2020-01-01T00:00:00Z",
    GIT_COMMITTER_DATE: "2020-01-01T00:00:00Z",
  },
  // The checkout may lie in /tmp, of which a command has its own.
  readable: [join(root, "node_modules")],
};
