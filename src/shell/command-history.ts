import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { serial } from "../base/async.ts";
import { logFailure, OutriggerError } from "../base/errors.ts";
import { readJson, unlessMissing, writeAtomic } from "../disk/files.ts";
import { ACCESS_MODES } from "../protocol/access.ts";
import { END_REASONS, ENDERS } from "../protocol/terminal-host.ts";

const VERSION = 1;
const KEPT_COMMANDS = 100;
/** A run of quick commands costs one write. */
const SAVE_AFTER_MS = 500;
const KEPT_DAYS = 30;
const FILE = "commands.json";

const record = z.object({
  id: z.string().regex(/^[\w-]+$/),
  command: z.string(),
  cwd: z.string(),
  startedAt: z.number(),
  pty: z.boolean(),
  access: z.enum(ACCESS_MODES),
  files: z.object({
    created: z.array(z.string()),
    moved: z.array(z.object({ from: z.string(), to: z.string() })),
    deleted: z.array(z.string()),
  }),
  end: z
    .object({
      reason: z.enum(END_REASONS),
      code: z.number().nullable(),
      signal: z.string().nullable(),
      timedOut: z.boolean(),
      at: z.number(),
      by: z.enum(ENDERS).optional(),
    })
    .optional(),
});
export type CommandRecord = z.infer<typeof record>;
const stored = z.object({ version: z.literal(VERSION), cwd: z.string().optional(), commands: z.array(record) });

/** One chat's last commands, oldest first, with their logs and the folder that its shell stands in. */
export class CommandHistory {
  private timer: NodeJS.Timeout | undefined;
  private readonly inTurn = serial();

  /** A file that cannot be read gives an empty history: commands matter more than their record. */
  static async load(folder: string): Promise<CommandHistory> {
    const json = await readJson(join(folder, FILE)).catch(logFailure("A chat's list of commands cannot be read"));
    const found = stored.safeParse(json).data;
    return new CommandHistory(folder, found?.commands ?? [], found?.cwd);
  }

  private constructor(
    readonly folder: string,
    public commands: readonly CommandRecord[],
    public cwd: string | undefined,
  ) {}

  find(id: string): CommandRecord | undefined {
    return this.commands.findLast((command) => command.id === id);
  }

  add(command: CommandRecord): void {
    this.commands = [...this.commands, command];
    const excess = this.commands.length - KEPT_COMMANDS;
    // What still runs stays, however old.
    if (excess > 0) for (const { id } of this.commands.filter(({ end }) => end).slice(0, excess)) this.remove(id);
    this.saveSoon();
  }

  end(id: string, { reason, code, signal, timedOut, at, by }: NonNullable<CommandRecord["end"]>): void {
    const command = this.find(id);
    if (!command || command.end) return;
    command.end = { reason, code, signal, timedOut, at, by };
    this.saveSoon();
  }

  moveTo(cwd: string | undefined): void {
    this.cwd = cwd;
    this.saveSoon();
  }

  remove(id: string): void {
    this.commands = this.commands.filter((command) => command.id !== id);
    rm(this.logFile(id), { force: true }).catch(logFailure("A command's log was not removed"));
    this.saveSoon();
  }

  async readLog(id: string): Promise<string> {
    return (await unlessMissing(readFile(this.logFile(id), "utf8"))) ?? "";
  }

  writeLog(id: string, text: string): Promise<void> {
    return writeAtomic(this.logFile(id), text);
  }

  /** On a full disk the history lives on in memory. */
  flush(): Promise<void> {
    const due = this.timer !== undefined;
    clearTimeout(this.timer);
    this.timer = undefined;
    return this.inTurn(async () => {
      if (!due) return;
      const content = JSON.stringify({ version: VERSION, cwd: this.cwd, commands: this.commands });
      await writeAtomic(join(this.folder, FILE), content).catch(logFailure("A chat's list of commands was not saved"));
    });
  }

  private logFile(id: string): string {
    return join(this.folder, `${id}.log`);
  }

  private saveSoon(): void {
    this.timer ??= setTimeout(() => this.flush(), SAVE_AFTER_MS);
  }
}

/** The histories of all chats, each in a folder of its own. */
export class CommandHistories {
  private readonly open = new Map<string, Promise<CommandHistory>>();

  constructor(private readonly folder: string) {}

  of(chatId: string): Promise<CommandHistory> {
    const history = this.open.get(chatId) ?? CommandHistory.load(this.folderOf(chatId));
    this.open.set(chatId, history);
    return history;
  }

  /** The chat that ran a command. Reads every history if need be. */
  async chatOf(id: string): Promise<string | undefined> {
    for (const [chatId, history] of this.open) if ((await history).find(id)) return chatId;
    for (const chatId of await this.stored()) {
      if (!this.open.has(chatId) && (await CommandHistory.load(this.folderOf(chatId))).find(id)) return chatId;
    }
    return undefined;
  }

  async delete(chatId: string): Promise<void> {
    await (await this.open.get(chatId))?.flush();
    this.open.delete(chatId);
    await rm(this.folderOf(chatId), { recursive: true, force: true });
  }

  /** Logs are large, and a chat may be kept for years. */
  async prune(): Promise<void> {
    for (const chatId of await this.stored()) {
      const { mtimeMs } = await stat(this.folderOf(chatId));
      if (Date.now() - mtimeMs > KEPT_DAYS * 86_400_000 && !this.open.has(chatId)) await this.delete(chatId);
    }
  }

  async flush(): Promise<void> {
    await Promise.all([...this.open.values()].map(async (history) => (await history).flush()));
  }

  private async stored(): Promise<string[]> {
    return ((await unlessMissing(readdir(this.folder))) ?? []).filter(isChatId);
  }

  private folderOf(chatId: string): string {
    if (!isChatId(chatId)) throw new OutriggerError("not-found", `There is no chat ${chatId}.`);
    return join(this.folder, chatId);
  }
}

const isChatId = (name: string): boolean => /^[\w-]+$/.test(name);
