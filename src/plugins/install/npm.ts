// Packages come through the user's own npm, which knows their registry, login and proxy. No package's script ever runs.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { codeOf, OutriggerError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { readJson, unlessMissing } from "../../disk/files.ts";
import { isInside } from "../../disk/paths.ts";
import { checkArchiveSize } from "./budget.ts";
import { MANIFEST_FILE, type Manifest } from "./manifest.ts";

const NPM_TIMEOUT_MS = 600_000;
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
/** The runtime gives these to each plugin. */
const PROVIDED = ["wellspring", "outrigger", "@xyit/wellspring"];

export interface NpmOptions {
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

function runNpm(args: string[], cwd: string, failure: string, { env, signal }: NpmOptions): Promise<void> {
  // Some versions of npm run `prepare` of a git or folder dependency despite ignore-scripts, so it gets no shell and no git.
  const nothing = join(cwd, MANIFEST_FILE, "disabled-for-plugins");
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  const all = [...args, ...flags, "--no-color", "--fetch-retries=0", `--script-shell=${nothing}`, `--git=${nothing}`];
  // On Windows npm is a batch file.
  const shell = process.platform === "win32";
  const options = { cwd, env, signal, shell, timeout: NPM_TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true };
  return new Promise((done, fail) => {
    execFile("npm", shell ? all.map((arg) => `"${arg}"`) : all, options, (error, _stdout, stderr) => {
      if (!error) return done();
      if (signal?.aborted) return fail(signal.reason);
      const said = oneLine(stderr.replace(/^npm (?:error|ERR!) ?(?:A complete log.*)?/gm, ""), 500);
      const reason =
        codeOf(error) === "ENOENT"
          ? "npm is not on the PATH. Install Node.js, then try again."
          : error.killed
            ? `npm did not finish in ${NPM_TIMEOUT_MS / 60_000} minutes.`
            : `npm says: ${said || error.message}`;
      fail(new OutriggerError("npm-failed", `${failure}: ${reason}`));
    });
  });
}

/** The tarball of `name@version`. `scratch` is a folder that the caller removes. */
export async function downloadPackage(spec: string, scratch: string, options: NpmOptions): Promise<Uint8Array> {
  await mkdir(scratch, { recursive: true });
  // Keeps npm from taking a folder further up for the project, with its settings.
  await writeFile(join(scratch, MANIFEST_FILE), "{}");
  await runNpm(["pack", spec, "--pack-destination=."], scratch, `npm:${spec} could not be downloaded`, options);
  const tarball = join(scratch, (await readdir(scratch)).find((name) => name.endsWith(".tgz")) ?? "package.tgz");
  checkArchiveSize(`npm:${spec}`, (await stat(tarball)).size);
  return readFile(tarball);
}

function checkSpec(dir: string, id: string, name: string, spec: string): void {
  const path = /^(?:file:|(?=[./\\]|~[/\\]|[a-z]:[/\\]))(.*)/i.exec(spec)?.[1];
  const outside = path !== undefined && (path.startsWith("~") || !isInside(dir, resolve(dir, path)));
  const git = path === undefined && !/^(?:npm|https?):/.test(spec) && /[:/]/.test(spec);
  if (!outside && !git) return;
  const allowed = "a registry version, a tarball's address or a path inside the plugin";
  throw new OutriggerError("bad-manifest", `dependencies.${name} of ${id} is ${oneLine(spec, 200)}. Use ${allowed}.`);
}

/** A lock file names the folders that npm writes to. */
async function isPlainLock(path: string): Promise<boolean> {
  const lock = (await readJson(path).catch(() => undefined)) as { packages?: Record<string, { link?: boolean }> };
  const staysInside = ([place, entry]: [string, { link?: boolean }]): boolean =>
    place === "" || (place.startsWith("node_modules/") && !place.includes("..") && !entry?.link);
  return Boolean(lock?.packages) && Object.entries(lock.packages ?? {}).every(staysInside);
}

/** Installs into `dir`, which is our own copy, unless the plugin has brought all of its dependencies along. */
export async function installDependencies(dir: string, manifest: Manifest, options: NpmOptions): Promise<void> {
  const own = (packages: Record<string, string>): [string, string][] =>
    Object.entries(packages).filter(([name]) => !PROVIDED.includes(name));
  const [required, optional] = [own(manifest.dependencies), own(manifest.optionalDependencies)];
  const modules = join(dir, "node_modules");
  const needed = existsSync(modules) ? required : [...required, ...optional];
  if (needed.every(([name]) => existsSync(join(modules, name)))) return;
  for (const [name, spec] of [...required, ...optional]) checkSpec(dir, manifest.id, name, spec.trim());

  // npm sees the dependencies and nothing else of the plugin: its .npmrc could name a program to run.
  const unwanted = [".npmrc", "node_modules"];
  for (const lock of ["package-lock.json", "npm-shrinkwrap.json"]) {
    if (!(await isPlainLock(join(dir, lock)))) unwanted.push(lock);
  }
  for (const name of unwanted) await rm(join(dir, name), { recursive: true, force: true });
  const [file, aside] = [join(dir, MANIFEST_FILE), join(dir, `${MANIFEST_FILE}.original`)];
  await unlessMissing(rename(file, aside));
  const wanted = { dependencies: Object.fromEntries(required), optionalDependencies: Object.fromEntries(optional) };
  await writeFile(file, JSON.stringify(wanted));
  const failure = `The dependencies of ${manifest.id} could not be installed`;
  await runNpm(["install", "--omit=dev", "--legacy-peer-deps", "--no-bin-links"], dir, failure, options);
  await rename(aside, file);
}
