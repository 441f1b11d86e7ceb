import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { logFailure } from "../base/errors.ts";
import type { End, Owner, ProcessInfo } from "../protocol/terminal-host.ts";
import { readJson, unlessMissing, writeAtomic } from "./files.ts";

const VERSION = 1;
const KEPT_LAUNCHES = 20;
/** Shorter commands that end by themselves would soon push every terminal out of the history. */
const NOTABLE_MS = 10_000;

/** Metadata only: no arguments, input or output. */
export interface PastLaunch extends Pick<End, "reason" | "code" | "signal"> {
  version: number;
  id: string;
  title: string;
  owner: Owner["kind"];
  cwd: string;
  startedAt: number;
  endedAt: number;
}

// One file for each launch, because every window's host writes here.
const folderOf = (store: string): string => join(store, "history");

async function newestFirst(folder: string): Promise<string[]> {
  const names = (await unlessMissing(readdir(folder))) ?? [];
  return names
    .filter((name) => /^\d+-.*\.json$/.test(name))
    .sort()
    .reverse();
}

export async function recordLaunch(store: string, info: ProcessInfo): Promise<void> {
  const { id, owner, cwd, startedAt, end } = info;
  if (!end) return;
  if (owner.kind !== "user" && !info.tab && end.reason === "exit" && end.at - startedAt < NOTABLE_MS) return;
  const program = info.title.split(/\s+/).find((word) => /^[\w./-]+$/.test(word));
  const title = owner.kind === "user" ? info.title : /^\S*=/.test(info.title) ? "command" : (program ?? "command");
  const { reason, code, signal, at: endedAt } = end;
  const launch: PastLaunch = {
    version: VERSION,
    id,
    title,
    owner: owner.kind,
    cwd,
    startedAt,
    endedAt,
    reason,
    code,
    signal,
  };
  const folder = folderOf(store);
  await writeAtomic(join(folder, `${endedAt}-${id}.json`), JSON.stringify(launch));
  for (const name of (await newestFirst(folder)).slice(KEPT_LAUNCHES)) await rm(join(folder, name), { force: true });
}

/** Newest first. */
export async function readLaunches(store: string): Promise<PastLaunch[]> {
  const folder = folderOf(store);
  const names = (await newestFirst(folder)).slice(0, KEPT_LAUNCHES);
  const launches = await Promise.all(
    names.map((name) => readJson(join(folder, name)).catch(logFailure("A past launch cannot be read"))),
  );
  return (launches as (PastLaunch | undefined)[]).filter((launch): launch is PastLaunch => launch?.version === VERSION);
}
