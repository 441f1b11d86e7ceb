// Package caches for confined commands. Each workspace has its own, which nothing outside reads. Where a tool allows it,
// the user's cache is read as well, so that what they have downloaded is not downloaded again.

import { mkdirSync, readdirSync, utimesSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { attempt } from "../base/errors.ts";
import { digestName } from "../disk/digest-name.ts";
import { unlessMissing } from "../disk/files.ts";
import { entryAt, readSmallFile, realPath } from "../disk/git-layout.ts";
import type { Substitute } from "./command-request.ts";

export const CACHE_DAYS = 30;

const BY_VARIABLE = {
  npm_config_cache: "npm",
  YARN_GLOBAL_FOLDER: "yarn-berry",
  BUN_INSTALL_CACHE_DIR: "bun",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  GOCACHE: "go",
  GOMODCACHE: "go-modules",
  COMPOSER_CACHE_DIR: "composer",
  CCACHE_DIR: "ccache",
  GRADLE_USER_HOME: "gradle",
};

export interface CacheRequest {
  /** Writable for the command. */
  folder: string;
  /** For what is mounted, and read-only for the command. Absent where no folder can be put in the place of another. */
  mountPoints: string | undefined;
  env: Record<string, string>;
  /** Whether the command names a tool, or works in a folder with one of these files. */
  uses(tool: RegExp, ...files: string[]): boolean;
  /** The version without credentials of a settings file. */
  clean(path: string): string;
}

export interface Caches {
  variables: Record<string, string>;
  substitutes: Substitute[];
  /** Programs with their arguments that fill the caches. They run confined, since a command may have left links there. */
  seeds: string[][];
}

const cachesHome = (env: Record<string, string>): string =>
  join(
    env.XDG_CACHE_HOME ?? join(env.HOME ?? "/", process.platform === "darwin" ? "Library/Caches" : ".cache"),
    "outrigger-sandbox",
  );

/** `undefined` if the home folder cannot have one. */
export function cacheFolder(env: Record<string, string>, root: string): string | undefined {
  const folder = join(cachesHome(env), digestName(root));
  return attempt(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    utimesSync(folder, new Date(), new Date());
    return realPath(folder);
  });
}

export async function pruneCaches(env: Record<string, string>): Promise<void> {
  for (const name of (await unlessMissing(readdir(cachesHome(env)))) ?? []) {
    const folder = join(cachesHome(env), name);
    const usedAt = (await unlessMissing(stat(folder.replace(/\.mounts$/, ""))))?.mtimeMs ?? 0;
    const unused = Date.now() - usedAt > CACHE_DAYS * 86_400_000;
    if (unused) await rm(folder, { recursive: true, force: true });
  }
}

/** Cargo and pnpm note a cache's path in the project, and start afresh when it differs. So it has to stay the same. */
function inPlaceOf(usual: string, name: string, mountPoints: string): Substitute[] {
  // Not in the folder that commands write: one could swap it for a link there, which the next mount would follow.
  const source = join(mountPoints, name);
  const path = attempt(() => {
    for (const folder of [usual, source]) mkdirSync(folder, { recursive: true });
    return realPath(usual);
  });
  return path ? [{ path, source, writable: true }] : [];
}

function linkSettings(own: string, usual: string, names: string[], { clean }: CacheRequest): string[][] {
  const present = names.filter((name) => entryAt(join(usual, name)));
  return present.flatMap((name) => [
    ["mkdir", "-p", own],
    ["ln", "-sfn", clean(join(usual, name)), join(own, name)],
  ]);
}

/** By cache, the state of the user's downloads when it was last filled from them. */
const seededAt = new Map<string, string>();

function cargoCaches(request: CacheRequest, home: string): Partial<Caches> {
  const { folder, mountPoints, env } = request;
  const usual = resolve(home, env.CARGO_HOME ?? ".cargo");
  const downloads = ["registry/cache", "git/db"].flatMap((part) =>
    (attempt(() => readdirSync(join(usual, part))) ?? []).map((name) => entryAt(join(usual, part, name))?.mtimeMs),
  );
  const isNew = downloads.length > 0 && seededAt.get(folder) !== downloads.join();
  seededAt.set(folder, downloads.join());
  const seed = (from: string, to: string, cheaply: string): string[][] =>
    isNew
      ? [
          ["mkdir", "-p", join(to, "registry"), join(to, "git")],
          ["cp", cheaply, join(from, "registry/cache"), join(to, "registry")],
          ["cp", "-R", join(from, "registry/index"), join(to, "registry")],
          ["cp", "-Rf", join(from, "git/db"), join(to, "git")],
        ]
      : [];
  if (!mountPoints || !entryAt(usual)) {
    const own = join(folder, "cargo");
    // A program that `cargo install` put into the cache would be missing outside, with no word of it.
    const variables = { CARGO_HOME: own, CARGO_INSTALL_ROOT: env.CARGO_INSTALL_ROOT ?? usual };
    return {
      variables,
      seeds: [...linkSettings(own, usual, ["config", "config.toml"], request), ...seed(usual, own, "-Rnc")],
    };
  }
  const outside = join(mountPoints, "cargo");
  const substitutes = ["registry", "git"].flatMap((part) =>
    inPlaceOf(join(usual, part), `cargo-${part}`, mountPoints).flatMap((own) => {
      mkdirSync(join(outside, part), { recursive: true });
      return [own, { path: join(outside, part), source: own.path, writable: false }];
    }),
  );
  return { substitutes, seeds: seed(outside, usual, "-Rns") };
}

function pnpmCaches(request: CacheRequest, home: string): Partial<Caches> {
  const { folder, mountPoints, env } = request;
  const data = env.PNPM_HOME ?? join(env.XDG_DATA_HOME ?? join(home, ".local/share"), "pnpm");
  const settings = [".npmrc", ".config/pnpm/rc"].map((name) => readSmallFile(join(home, name))).join("\n");
  const chosen = /^store-dir\s*=\s*(.+)$/m.exec(settings)?.[1]?.trim().replace(/^~/, home);
  const usual = resolve(home, env.npm_config_store_dir ?? chosen ?? join(data, "store"));
  const substitutes = mountPoints ? inPlaceOf(usual, "pnpm-store", mountPoints) : [];
  const places = {
    store_dir: substitutes.length > 0 ? usual : join(folder, "pnpm-store"),
    cache_dir: join(folder, "pnpm"),
    state_dir: join(folder, "pnpm-state"),
  };
  const variables = Object.entries(places).flatMap(([name, path]) =>
    ["npm", "pnpm"].map((tool) => [`${tool}_config_${name}`, path]),
  );
  return { substitutes, variables: Object.fromEntries(variables) };
}

function javaCaches(request: CacheRequest, home: string): Partial<Caches> {
  const { folder, env } = request;
  const gradle = resolve(home, env.GRADLE_USER_HOME ?? ".gradle");
  // Maven splits this variable at spaces.
  const places = [
    `-Dmaven.repo.local=${join(folder, "maven")}`,
    `-Dmaven.repo.local.tail=${join(home, ".m2/repository")}`,
  ];
  const variables = {
    MAVEN_OPTS: [env.MAVEN_OPTS, ...places.filter((option) => !/\s/.test(option))].join(" ").trim(),
    MAVEN_USER_HOME: join(folder, "maven-wrapper"),
    ...(entryAt(join(gradle, "caches/modules-2")) && { GRADLE_RO_DEP_CACHE: join(gradle, "caches") }),
  };
  const names = request.uses(/gradle/, "gradlew", "settings.gradle", "settings.gradle.kts")
    ? ["gradle.properties", "init.gradle", "init.d"]
    : [];
  return { variables, seeds: linkSettings(join(folder, "gradle"), gradle, names, request) };
}

/** Each toolchain has its defaults in `go.env`, beside its `bin`. */
function goDefault(env: Record<string, string>): string | undefined {
  const program = env.PATH?.split(":")
    .map((folder) => realPath(join(folder, "go")))
    .find(Boolean);
  return (
    program && /^GOPROXY=(.+)$/m.exec(readSmallFile(join(env.GOROOT ?? join(program, "../.."), "go.env")) ?? "")?.[1]
  );
}

function goCaches({ env }: CacheRequest, home: string): Partial<Caches> {
  const downloads = join(
    env.GOMODCACHE ?? join(env.GOPATH?.split(":")[0] ?? join(home, "go"), "pkg/mod"),
    "cache/download",
  );
  if (!entryAt(downloads)) return {};
  const saved = [".config", "Library/Application Support"].map((config) => readSmallFile(join(home, config, "go/env")));
  const next = env.GOPROXY ?? /^GOPROXY=(.+)$/m.exec(saved.join("\n"))?.[1] ?? goDefault(env);
  return next ? { variables: { GOPROXY: `${pathToFileURL(downloads)},${next}` } } : {};
}

export function planCaches(request: CacheRequest): Caches {
  const { folder, env, uses } = request;
  const home = env.HOME ?? "/";
  const parts: Partial<Caches>[] = [
    { variables: Object.fromEntries(Object.entries(BY_VARIABLE).map(([name, own]) => [name, join(folder, own)])) },
    // For later Yarns it would move a cache that is part of the project.
    uses(/(?!)/, ".yarnrc.yml") ? {} : { variables: { YARN_CACHE_FOLDER: join(folder, "yarn") } },
    uses(/\b(cargo|maturin|tauri|wasm-pack)\b/, "Cargo.toml") ? cargoCaches(request, home) : {},
    uses(/\bpnp[mx]\b/, "pnpm-lock.yaml") ? pnpmCaches(request, home) : {},
    javaCaches(request, home),
    uses(/\bgo\b/, "go.mod") ? goCaches(request, home) : {},
  ];
  return {
    variables: Object.assign({}, ...parts.map(({ variables }) => variables)),
    substitutes: parts.flatMap(({ substitutes = [] }) => substitutes),
    seeds: parts.flatMap(({ seeds = [] }) => seeds),
  };
}
