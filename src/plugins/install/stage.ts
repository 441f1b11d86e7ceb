// Brings a plugin's files into a folder of our own, where nothing can change them between consent and use.
import { readFile, realpath, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import * as z from "zod";
import { OutriggerError } from "../../base/errors.ts";
import { unlessMissing } from "../../disk/files.ts";
import { type Settings, setting } from "../../protocol/settings.ts";
import { checkArchiveSize } from "./budget.ts";
import { copyFolder } from "./folder.ts";
import { downloadRepository } from "./github.ts";
import { type Manifest, readManifest } from "./manifest.ts";
import { downloadPackage, type NpmOptions } from "./npm.ts";
import type { Source } from "./source.ts";

const githubApiSetting = setting(
  "plugins.githubApi",
  z.url({ protocol: /^https?$/ }).default("https://api.github.com"),
);

export interface Staged {
  dir: string;
  manifest: Manifest;
}

interface StageOptions extends NpmOptions {
  settings: Settings;
  /** An empty folder, which the caller removes. */
  scratch: string;
}

async function isFolder(path: string): Promise<boolean> {
  const info = await unlessMissing(stat(path));
  if (info?.isDirectory()) return true;
  if (!info?.isFile()) throw new OutriggerError("not-found", `There is no folder or zip file at ${path}.`);
  checkArchiveSize(path, info.size);
  return false;
}

/** A linked plugin stays where it is. */
export async function stageLink(source: Source): Promise<Staged> {
  const { origin } = source;
  if (source.kind !== "path" || source.path !== origin || !(await isFolder(origin))) {
    throw new OutriggerError("bad-source", `Only a folder of yours can be linked, and ${origin} is none.`);
  }
  return { dir: await realpath(origin), manifest: await readManifest(origin, origin, basename(origin)) };
}

function archiveOf(source: Source, options: StageOptions): Promise<Uint8Array> | Uint8Array {
  switch (source.kind) {
    case "path":
      return readFile(source.path);
    case "npm":
      return downloadPackage(source.spec, join(options.scratch, "download"), options);
    case "github":
      return downloadRepository(githubApiSetting(options.settings), source.repository, source.ref, options.signal);
    case "bytes":
      return source.bytes;
  }
}

export async function stageCopy(source: Source, options: StageOptions): Promise<Staged> {
  const { origin: label } = source;
  const folder = join(options.scratch, "plugin");
  if (source.kind === "path" && (await isFolder(source.path))) {
    // Read first as well, so that a folder picked by mistake is refused before it is copied.
    const { checkout } = await readManifest(source.path, label, basename(source.path));
    await copyFolder(source.path, folder, !checkout, options.signal);
    return { dir: folder, manifest: await readManifest(folder, label, basename(source.path)) };
  }
  const bytes = await archiveOf(source, options);
  const { unpack } = await import("./archive.ts");
  const wrapper = await unpack(bytes, { label, folder, signal: options.signal });
  const dir = join(folder, wrapper ?? "");
  // The wrappers that npm and GitHub add say nothing of the plugin.
  const name =
    source.kind === "npm" || source.kind === "github"
      ? label.replace(/^\w+:/, "")
      : (wrapper ?? basename(source.kind === "bytes" ? source.filename : label).replace(/\.(?:zip|tgz|tar\.gz)$/i, ""));
  return { dir, manifest: await readManifest(dir, label, name) };
}
