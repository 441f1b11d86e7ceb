import { randomUUID } from "node:crypto";
import { serial } from "../base/async.ts";
import type { Disposable } from "../base/disposable.ts";
import { Emitter } from "../base/emitter.ts";
import { codeOf, OutriggerError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { ChatLog } from "../chat-log/log.ts";
import type { LogFile } from "../chat-log/log-file.ts";
import { MAX_TITLE_CHARS } from "../chat-log/state.ts";
import { type ChatStore, type ChatSummary, runningElsewhere } from "../chat-log/store.ts";
import { BackgroundTasks } from "./background-tasks.ts";
import { Chat } from "./chat.ts";
import type { Conversations } from "./conversation.ts";
import type { AgentEnvironment } from "./environment.ts";
import { Loaded } from "./loaded.ts";

/** How often a chat that is watched, or runs in another window, is read again. */
const FOLLOW_MS = 500;

interface Entry {
  chat: Chat;
  /** Absent for a side chat. */
  file?: LogFile;
  /** Another window runs the chat. */
  elsewhere: boolean;
  watchers: number;
  following?: NodeJS.Timeout;
}

/** The chats that are open in this window, over the store that all windows share. */
export class Chats implements Conversations {
  private readonly ended = new Emitter<string>();
  readonly onDidEnd = this.ended.event;
  private readonly added = new Emitter<Chat>();
  readonly onDidAdd = this.added.event;
  private readonly moved = new Emitter<Chat>();
  /** A chat began or ceased to run in another window. */
  readonly onDidChangeWindow = this.moved.event;
  readonly tasks = new BackgroundTasks((id) => this.ended.fire(id));
  private readonly entries = new Loaded<Entry>(({ chat, file }) => !!file && chat.log.lastSeq > 0 && !chat.running);
  /** A read that began before a chat was deleted must not bring it back. */
  private readonly deleted = new Set<string>();
  private readonly inOrder = serial();

  constructor(
    readonly environment: AgentEnvironment,
    private readonly store: ChatStore,
    private readonly defaultCwd: () => string,
  ) {}

  create({
    id = randomUUID(),
    cwd = this.defaultCwd(),
    title,
  }: {
    id?: string;
    cwd?: string;
    title?: string;
  } = {}): Chat {
    this.deleted.delete(id);
    const file = this.store.fileFor({ id, cwd, createdAt: Date.now() });
    const chat = new Chat(this.environment, file.header, new ChatLog([], file));
    this.add(chat, file);
    if (title) this.rename(chat, title);
    return chat;
  }

  find(id: string): Chat | undefined {
    return this.entries.get(id)?.chat ?? this.tasks.findChat(id);
  }

  require(id: string): Chat {
    const chat = this.find(id);
    if (!chat) throw new OutriggerError("not-found", `There is no chat with the id ${oneLine(id, 80)}.`);
    return chat;
  }

  async open(id: string): Promise<Chat> {
    const stored = this.find(id) ? undefined : await this.store.read(id);
    if (stored && !this.find(id) && !this.deleted.has(id)) {
      this.add(new Chat(this.environment, stored.file.header, new ChatLog(stored.events, stored.file)), stored.file);
    }
    const entry = this.entries.get(id);
    if (entry) this.catchUp(entry);
    this.entries.touch(id);
    return this.require(id);
  }

  /** A chat that was still empty was never stored, so it comes back as a new one with the same id. */
  async openOrCreate(id: string): Promise<Chat> {
    try {
      return await this.open(id);
    } catch (error) {
      if (codeOf(error) !== "not-found") throw error;
      return this.find(id) ?? this.create({ id });
    }
  }

  runsElsewhere(id: string): boolean {
    return this.entries.get(id)?.elsewhere ?? this.store.isBusy(id);
  }

  /** Until it is disposed, what another window does in the chat is read as it happens. */
  watch(id: string): Disposable {
    const count = (change: number): void => {
      const entry = this.entries.get(id);
      if (!entry) return;
      entry.watchers += change;
      this.followIfWanted(entry);
    };
    count(1);
    return { dispose: () => count(-1) };
  }

  /** Throws when the chat runs in another window, which alone can stop or answer it. */
  here(chat: Chat): Chat {
    this.requireHere(chat.id);
    return chat;
  }

  /** Stored chats and new ones, newest first. Side chats are not among them. */
  async list(): Promise<ChatSummary[]> {
    const open = this.entries.values().filter(({ file }) => file);
    for (const entry of open) this.catchUp(entry);
    const fresh = open.filter(({ chat }) => chat.log.lastSeq === 0);
    const summaries = new Map((await this.store.list()).map((summary) => [summary.id, summary]));
    // One that has events and no file was deleted by another window.
    for (const { chat } of [...fresh, ...open.filter(({ chat }) => summaries.has(chat.id))])
      summaries.set(chat.id, summaryOf(chat));
    return [...summaries.values()].sort((a, b) => b.updatedAt - a.updatedAt);
  }

  search(query: string, signal?: AbortSignal): ReturnType<ChatStore["search"]> {
    return this.store.search(query, signal);
  }

  rename(chat: Chat, title: string): void {
    chat.record({ type: "title", title: oneLine(title, MAX_TITLE_CHARS) });
  }

  async delete(id: string): Promise<void> {
    this.requireHere(id);
    this.deleted.add(id);
    try {
      await this.remove(id);
      await this.inOrder(() => this.store.delete(id));
    } catch (error) {
      this.deleted.delete(id);
      throw error;
    }
  }

  /** Makes a chat known to this window. Without a file it is never listed or stored. */
  add(chat: Chat, file?: LogFile): void {
    const entry: Entry = { chat, file, elsewhere: false, watchers: 0 };
    this.entries.set(chat.id, entry);
    // Through these listeners the entry lives as long as its chat.
    chat.onChange(() => this.entries.touch(entry.chat.id));
    chat.onEvent(({ type }) => {
      if (entry.file && (type === "user" || type === "title" || type === "turn-end")) this.summarize(chat);
    });
    this.added.fire(chat);
  }

  /** Writes a side chat to the store, with all that it inherited. */
  keep(chat: Chat): void {
    const file = this.store.fileFor(chat.identity);
    file.create(chat.log.range(1));
    chat.log.moveTo(file);
    const entry = this.entries.get(chat.id);
    if (entry) entry.file = file;
    this.summarize(chat);
  }

  /** Ends a chat's turn and all that it owns. */
  async remove(id: string): Promise<void> {
    const entry = this.entries.get(id);
    if (!entry) return;
    this.entries.delete(id);
    clearInterval(entry.following);
    await entry.chat.end();
    await this.tasks.finished(id);
    entry.chat.log.moveTo(undefined);
    this.tasks.forget(id);
    this.ended.fire(id);
  }

  /** Stops every turn. Processes live on, since the window may be reloading. */
  async dispose(): Promise<void> {
    const entries = this.entries.values();
    for (const { following } of entries) clearInterval(following);
    await Promise.all(entries.map(({ chat }) => chat.end()));
    await Promise.all(entries.map(({ chat }) => this.tasks.finished(chat.id)));
    await this.inOrder(async () => {});
  }

  private requireHere(id: string): void {
    const entry = this.entries.get(id);
    if (entry) this.catchUp(entry);
    if (this.runsElsewhere(id)) throw runningElsewhere();
  }

  private summarize(chat: Chat): void {
    void this.inOrder(async () => {
      if (this.entries.get(chat.id)) await this.store.summarize(summaryOf(chat));
    });
  }

  /** Reads what another window wrote, and closes what it left open if it died. */
  private catchUp(entry: Entry): void {
    const { chat, file } = entry;
    if (!file || chat.running || this.tasks.of(chat.id).some(({ child }) => child)) return;
    let elsewhere = false;
    try {
      elsewhere = file.busy;
      chat.log.accept(file.readMore());
      if (!elsewhere) chat.recover();
    } catch {
      // What was read stays readable. The next prompt meets the same failure and reports it.
    }
    if (elsewhere === entry.elsewhere) return;
    entry.elsewhere = elsewhere;
    this.followIfWanted(entry);
    this.moved.fire(chat);
  }

  private followIfWanted(entry: Entry): void {
    clearInterval(entry.following);
    const wanted = entry.elsewhere || entry.watchers > 0;
    entry.following = wanted ? setInterval(() => this.catchUp(entry), FOLLOW_MS).unref() : undefined;
  }
}

function summaryOf({ id, cwd, state, log, identity }: Chat): ChatSummary {
  return { id, title: state.title, cwd, updatedAt: log.at(log.lastSeq)?.time ?? identity.createdAt };
}
