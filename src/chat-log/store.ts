import { existsSync, readFileSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { attempt, messageOf, OutriggerError } from "../base/errors.ts";
import { unlessMissing, writeAtomic } from "../disk/files.ts";
import type { ChatEvent } from "../protocol/events.ts";
import { imageFolder } from "./image-files.ts";
import { ChatLog } from "./log.ts";
import { LogFile } from "./log-file.ts";
import { type Header, parseLine } from "./log-lines.ts";
import { excerptOf, searchLog } from "./search.ts";
import { trackState } from "./state.ts";

const SUMMARY_VERSION = 1;
/** Summaries are tiny, so reading them synchronously is several times faster; this many take a few milliseconds. */
const LIST_SLICE = 200;
export const MAX_SEARCH_RESULTS = 100;

export interface ChatSummary {
  id: string;
  title: string;
  cwd: string;
  updatedAt: number;
  /** Why the chat cannot be opened. */
  problem?: string;
}

export function isChatId(id: string): boolean {
  return /^[\w-]{1,64}$/.test(id);
}

export function runningElsewhere(): OutriggerError {
  return new OutriggerError("chat-busy", "This chat is running in another window. Stop or answer it there.");
}

/** Deletes the files that nothing has written to for `ms`, with what lies beside them. */
export async function deleteOlderThan(folder: string, ms: number): Promise<void> {
  for (const name of (await unlessMissing(readdir(folder))) ?? []) {
    const path = join(folder, name);
    const info = (await unlessMissing(stat(path.replace(/\.images$/, "")))) ?? (await unlessMissing(stat(path)));
    if (info && Date.now() - info.mtimeMs > ms) await rm(path, { force: true, recursive: true });
  }
}

/** A folder of logs, `<id>.jsonl`. Beside each, `<id>.json` holds what a list shows; it is rebuilt when missing. */
export class ChatStore {
  constructor(private readonly folder: string) {}

  /** The file of a new chat. Nothing is written yet. */
  fileFor(header: Header): LogFile {
    return new LogFile(this.logPath(header.id), header);
  }

  has(id: string): boolean {
    return isChatId(id) && existsSync(this.logPath(id));
  }

  async read(id: string): Promise<{ file: LogFile; events: ChatEvent[] } | undefined> {
    return isChatId(id) ? LogFile.read(this.logPath(id)) : undefined;
  }

  async summarize(summary: ChatSummary): Promise<void> {
    const text = JSON.stringify({ version: SUMMARY_VERSION, ...summary });
    // The log has it all, and tells the user when the disk fails.
    await writeAtomic(this.summaryPath(summary.id), text).catch(() => {});
  }

  /** Newest first. */
  async list(): Promise<ChatSummary[]> {
    const summaries: ChatSummary[] = [];
    for (const name of (await unlessMissing(readdir(this.folder))) ?? []) {
      if (!name.endsWith(".jsonl")) continue;
      const id = name.slice(0, -".jsonl".length);
      const summary = this.readSummary(id) ?? (await this.rebuildSummary(id));
      if (summary && summaries.push(summary) % LIST_SLICE === 0) await breathe();
    }
    return summaries.sort((a, b) => b.updatedAt - a.updatedAt);
  }

  /** The newest chats whose title, prompts or replies hold `query`, in any letter case. */
  async search(query: string, signal?: AbortSignal): Promise<(ChatSummary & { excerpt: string })[]> {
    const wanted = query.toLowerCase();
    const found: (ChatSummary & { excerpt: string })[] = [];
    for (const summary of await this.list()) {
      if (signal?.aborted || found.length === MAX_SEARCH_RESULTS) break;
      // The list says why a chat cannot be read. Its title can still match.
      const inLog = await searchLog(this.logPath(summary.id), wanted, signal).catch(() => undefined);
      const excerpt = inLog ?? excerptOf(summary.title, wanted);
      if (excerpt !== undefined) found.push({ ...summary, excerpt });
    }
    return found;
  }

  /** Whether some window is writing to it. */
  isBusy(id: string): boolean {
    return isChatId(id) && this.fileFor({ id, cwd: "", createdAt: 0 }).busy;
  }

  async delete(id: string): Promise<void> {
    if (!isChatId(id)) return;
    if (this.isBusy(id)) throw runningElsewhere();
    const log = this.logPath(id);
    for (const path of [log, this.summaryPath(id), imageFolder(log)]) await rm(path, { force: true, recursive: true });
  }

  deleteOlderThan(ms: number): Promise<void> {
    return deleteOlderThan(this.folder, ms);
  }

  private logPath(id: string): string {
    return join(this.folder, `${id}.jsonl`);
  }

  private summaryPath(id: string): string {
    return join(this.folder, `${id}.json`);
  }

  private readSummary(id: string): ChatSummary | undefined {
    const text = attempt(() => readFileSync(this.summaryPath(id), "utf8"));
    const { version, title, cwd, updatedAt } = parseLine(text ?? "") ?? {};
    const whole = typeof title === "string" && typeof cwd === "string" && typeof updatedAt === "number";
    return version === SUMMARY_VERSION && whole ? { id, title, cwd, updatedAt } : undefined;
  }

  private async rebuildSummary(id: string): Promise<ChatSummary | undefined> {
    try {
      const stored = await this.read(id);
      if (!stored) return undefined;
      const { title } = trackState(new ChatLog(stored.events))();
      const { cwd, createdAt } = stored.file.header;
      const summary = { id, title, cwd, updatedAt: stored.events.at(-1)?.time ?? createdAt };
      await this.summarize(summary);
      return summary;
    } catch (error) {
      return { id, title: "Unreadable chat", cwd: "", updatedAt: 0, problem: messageOf(error) };
    }
  }
}
