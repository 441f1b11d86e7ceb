import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { onTestFinished } from "vitest";
import { Checkpoints } from "../../../src/workspace/checkpoints/checkpoints.ts";
import { cleanEnv, makeFolders, writeFiles } from "../../support/app.ts";
import { root } from "../../support/paths.ts";

export const COMMIT = "git add -A && git commit -qm x";
export const INIT = `git init -qb main && ${COMMIT}`;
/** Lets the clock move on, so that git's index vouches for the files and they are not read. */
export const SETTLE = "sleep 0.06 && git update-index -q --really-refresh --force-write-index";

const show = (kind: string, mode: number, bytes: Buffer) =>
  `${kind === "link" ? "-> " : mode === 0o644 ? "" : `${mode.toString(8)} `}${bytes.toString("latin1")}`;

/** Every file below a folder, in the form that `changes` has. */
export function readTree(folder: string, skip = /(^|\/)\.git(\/|$)/): Record<string, string> {
  const files = {};
  const visit = (below: string) => {
    for (const name of readdirSync(join(folder, below)).map((name) => join(below, name))) {
      const path = join(folder, name);
      const stats = lstatSync(path);
      if (skip.test(name)) continue;
      if (stats.isDirectory()) visit(name);
      else if (stats.isSymbolicLink()) files[name] = show("link", 0, readlinkSync(path, "buffer"));
      else if (stats.isFile()) files[name] = show("file", stats.mode & 0o777, readFileSync(path));
    }
  };
  visit("");
  return files;
}

/** Checkpoints on a throwaway workspace, with a ledger that reads both sides of all that it is given. */
export function watchedFolder(files = {}, setUp = "", options: any = {}) {
  const folders = makeFolders();
  writeFiles(folders.home, { ".gitconfig": "[user]\nname=A\nemail=a@example.com\n[protocol.file]\nallow=always\n" });
  writeFiles(folders.workspace, files);
  const env = cleanEnv(folders.home);
  const sh = (script: string) =>
    execFileSync("bash", ["-ec", `umask 022; ${script}`], {
      cwd: folders.workspace,
      env,
      encoding: "utf8",
      stdio: "pipe",
    });
  sh(setUp);
  const nameOf = (path: string) => relative(folders.workspace, path) || ".";
  const read = async (side) => (side ? show(side.kind, side.mode, await side.read()) : null);
  const ledger = {
    async record(author, found, madeFolders, { notCovered }) {
      const changes = {};
      for (const { path, before, after } of found) changes[nameOf(path)] = [await read(before), await read(after)];
      world.records.push({
        author,
        changes,
        ignored: found.filter(({ ignored }) => ignored).map(({ path }) => nameOf(path)),
        madeFolders: madeFolders.map(nameOf).sort(),
        notCovered: Object.fromEntries(notCovered.map(({ path, reason }) => [nameOf(path), reason])),
      });
      return { changes: [], notCovered };
    },
  };
  const open = (more = {}) => {
    const checkpoints = new Checkpoints({
      distDir: join(root, "dist"),
      storageDir: folders.storage,
      env: { ...env, ...options.env },
      ledger,
      boundary: async () => ({
        roots: world.roots.map((name) => join(folders.workspace, name)),
        hidden: (options.hidden ?? []).map((name) => join(folders.workspace, name)),
      }),
      ended: async () => {},
      limits: options.limits,
      ...more,
    });
    opened.push(checkpoints);
    return checkpoints;
  };
  const opened: Checkpoints[] = [];
  const world = {
    ...folders,
    env,
    sh,
    open,
    roots: options.roots ?? ["."],
    records: [] as any[],
    checkpoints: undefined as Checkpoints,
    start: (callId = "call", more = {}) => world.checkpoints.watch({ chatId: "chat", callId, title: callId, ...more }),
    /** What one call that does this is found to have changed. */
    async run(work: string | (() => unknown)) {
      world.records = [];
      const watch = await world.start();
      await (typeof work === "string" ? sh(work) : work());
      await watch.end();
      const merged = (key: string) => Object.assign({}, ...world.records.map((record) => record[key]));
      const joined = (key: string) => world.records.flatMap((record) => record[key]).sort();
      return {
        changes: merged("changes"),
        notCovered: merged("notCovered"),
        ignored: joined("ignored"),
        madeFolders: joined("madeFolders"),
      };
    },
    copies: () =>
      Object.entries(readTree(folders.storage)).flatMap(([name, text]) =>
        /\/copies\//.test(name) ? text.slice(4) : [],
      ),
  };
  world.checkpoints = open();
  onTestFinished(async () => {
    for (const checkpoints of opened) await checkpoints.dispose();
    rmSync(folders.base, { recursive: true, force: true });
  });
  return world;
}
