import { randomUUID } from "node:crypto";
import { lazy, serial } from "../../base/async.ts";
import { Emitter } from "../../base/emitter.ts";
import { codeOf, logFailure, messageOf, OutriggerError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { loadImages } from "../../chat-log/image-files.ts";
import { ChatLog } from "../../chat-log/log.ts";
import type { ChatStore } from "../../chat-log/store.ts";
import type { Attachment, ChatEvent } from "../../protocol/events.ts";
import type { Chat } from "../chat.ts";
import type { Chats } from "../chats.ts";
import { forkPoint } from "./fork.ts";
import { SideChat, type Subject } from "./side-chat.ts";

export const MAX_OPEN_SIDE_CHATS = 50;
export const MAX_REOPENABLE = 5;
/** A scratch copy this old belongs to a window that never came back. */
const SCRATCH_LIFETIME_MS = 30 * 24 * 3_600_000;
const PROMOTED =
  "The user has made this side chat a chat of its own. Its limits as a side chat are lifted, and no more notes of the parent's progress will come.";

export interface ForkOptions {
  /** Fork after this earlier message instead of now. */
  atSeq?: number;
  model?: string;
  /** What it is about, as it is now and, with `subject`, at each later prompt. */
  about?: Attachment;
  subject?: Subject;
}

function notOpen(id: string): OutriggerError {
  return new OutriggerError("not-found", `There is no open side chat with the id ${oneLine(id, 80)}.`);
}

/** Rethrows the failure to open a chat that is to be forked. */
export function asUnknownSource(error: unknown): never {
  throw codeOf(error) === "not-found" ? new OutriggerError("unknown-source", messageOf(error)) : error;
}

/** The parent's last event from before a side chat's last prompt, or else from before the fork. */
function seenBy(log: ChatLog, parent: Chat, forkedAt: number): number {
  const time = log.range(log.inheritedCount + 1).findLast(({ type }) => type === "user")?.time ?? forkedAt;
  let seq = parent.log.lastSeq;
  while (seq > log.inheritedCount && (parent.log.at(seq)?.time ?? 0) > time) seq--;
  return seq;
}

/** With their images in memory, since those files go with the scratch copy. */
const ownEventsOf = ({ log }: Chat): ChatEvent[] => log.range(log.inheritedCount + 1).map(loadImages);

/** The side chats of one window, from fork to close. */
export class SideChats {
  private readonly left = new Emitter<{ id: string; promoted: boolean }>();
  /** One was closed or promoted. */
  readonly onDidLeave = this.left.event;
  private readonly open = new Map<string, SideChat>();
  private closed: (SideChat & { ownEvents: ChatEvent[] })[] = [];
  /** This window's side chats from before a reload that it does not show yet. */
  readonly asleep = new Set<string>();
  /** What reads or deletes scratch copies takes turns, so that a side chat that is leaving does not come back. */
  private readonly inOrder = serial();
  private readonly sweep = lazy(() =>
    this.scratch.deleteOlderThan(SCRATCH_LIFETIME_MS).catch(logFailure("Old side chats were not removed")),
  );

  constructor(
    private readonly chats: Chats,
    private readonly scratch: ChatStore,
  ) {
    chats.onDidEnd((id) => this.closeChildrenOf(id));
  }

  fork(parent: Chat, options: ForkOptions = {}): SideChat {
    if (parent.role.parentId) {
      throw new OutriggerError("unknown-source", "A side chat cannot be forked. Fork its parent, or promote it first.");
    }
    const { length, opening } = forkPoint(parent, options);
    const log = new ChatLog([], undefined, { log: parent.log, length });
    for (const event of opening) log.append(event);
    const identity = {
      id: randomUUID(),
      cwd: parent.cwd,
      createdAt: Date.now(),
      cacheKey: parent.identity.cacheKey ?? parent.id,
    };
    const side = this.add(new SideChat(parent, identity, log, parent.log.lastSeq));
    side.subject = options.subject;
    if (options.about) log.append({ type: "note", ...side.noteOn(options.about) });
    return side;
  }

  /** From a side chat, the new one is another fork of the same parent. */
  forkBeside(source: Chat, options: ForkOptions = {}): SideChat {
    const parent = this.find(source.id)?.parent;
    return parent ? this.fork(parent, { ...options, atSeq: undefined }) : this.fork(source, options);
  }

  /** A chat, or a side chat that may still have to come back from before a reload. */
  async openAny(id: string): Promise<Chat> {
    try {
      return await this.chats.open(id);
    } catch (error) {
      if (codeOf(error) !== "not-found") throw error;
      return (await this.get(id).catch(() => Promise.reject(error))).chat;
    }
  }

  find(id: string): SideChat | undefined {
    return this.open.get(id);
  }

  /** An open side chat, or one that was open before the window reloaded. */
  async get(id: string): Promise<SideChat> {
    const side = this.open.get(id) ?? (await this.inOrder(async () => this.open.get(id) ?? this.restore(id)));
    if (!side) throw notOpen(id);
    return side;
  }

  /** Keeps a copy on disk from now until it closes, so that it survives a reload. */
  keepScratchCopy(side: SideChat): void {
    if (side.hasScratchCopy) return;
    const { chat, parent } = side;
    const { log } = chat;
    const file = this.scratch.fileFor({ ...chat.identity, parent: { id: parent.id, length: log.inheritedCount } });
    file.create(log.range(log.inheritedCount + 1));
    log.moveTo(file);
    side.hasScratchCopy = true;
    void this.sweep();
  }

  close(id: string): Promise<void> {
    const ending = this.end(id);
    return this.inOrder(async () => {
      // It may have been on its way back from a reload.
      const side = (await ending) ?? (await this.end(id));
      if (side) this.closed.push(Object.assign(side, { ownEvents: ownEventsOf(side.chat) }));
      // One that was promoted meanwhile opens as a chat, and lives on.
      else await this.chats.open(id).catch(() => this.chats.end(id));
      this.forgetClosed((_, index) => index < this.closed.length - MAX_REOPENABLE);
      await this.scratch.delete(id);
      this.left.fire({ id, promoted: false });
    });
  }

  /** The one closed last, with its messages. */
  reopen(): Promise<SideChat> {
    return this.inOrder(async () => {
      const last = this.closed.at(-1);
      if (!last) throw new OutriggerError("not-found", "There is no closed side chat to reopen in this window.");
      const { parent, chat } = last;
      const length = chat.log.inheritedCount;
      const log = new ChatLog(last.ownEvents, undefined, { log: parent.log, length });
      const side = this.add(new SideChat(parent, chat.identity, log, last.seen));
      side.subject = last.subject;
      this.forgetClosed((closed) => closed === last);
      return side;
    });
  }

  /** Turns a side chat into a stored chat with the same id. Its turn and processes go on. */
  async promote(id: string): Promise<Chat> {
    const { chat, parent, parentLease } = await this.get(id);
    if (!this.open.has(id)) throw notOpen(id);
    // The history lists no chat without a name.
    if (!chat.state.title && parent.state.title) this.chats.rename(chat, `Fork of ${parent.state.title}`);
    this.chats.keep(chat);
    this.open.delete(id);
    chat.role = {};
    const left = this.inOrder(async () => {
      // Not before the chat has a lease of its own, since a release unloads what has none.
      parentLease?.dispose();
      this.left.fire({ id, promoted: true });
      await this.scratch.delete(id);
    });
    chat.tell({ kind: "instructions", text: PROMOTED });
    await chat.use(() => left);
    return chat;
  }

  private async end(id: string): Promise<SideChat | undefined> {
    const side = this.open.get(id);
    if (this.open.delete(id)) await this.chats.end(id);
    return side;
  }

  private add(side: SideChat): SideChat {
    if (this.open.size >= MAX_OPEN_SIDE_CHATS) {
      throw new OutriggerError("create-failed", `${MAX_OPEN_SIDE_CHATS} side chats are open. Close one first.`);
    }
    this.open.set(side.id, side);
    side.parentLease = side.parent.lease();
    this.chats.add(side.chat);
    return side;
  }

  private async restore(id: string): Promise<SideChat | undefined> {
    const stored = await this.scratch.read(id);
    if (!stored?.file.header.parent) return undefined;
    const { parent: source, ...identity } = stored.file.header;
    const opening = source.length > 0 ? this.chats.open(source.id) : this.chats.openOrCreate(source.id);
    const parent = await opening.catch((error) => (codeOf(error) === "not-found" ? undefined : Promise.reject(error)));
    if (!parent || parent.log.lastSeq < source.length) {
      await this.chats.end(id);
      await this.scratch.delete(id);
      throw new OutriggerError("not-found", "The chat that this side chat was forked from has been deleted.");
    }
    const log = new ChatLog(stored.events, stored.file, { log: parent.log, length: source.length });
    const side = new SideChat(parent, identity, log, seenBy(log, parent, identity.createdAt));
    side.hasScratchCopy = true;
    side.chat.turns.recover();
    return this.add(side);
  }

  private async closeChildrenOf(parentId: string): Promise<void> {
    const children = [...this.open.values()].filter(({ parent }) => parent.id === parentId).map(({ id }) => id);
    const closing = children.map((id) => this.close(id));
    for (const id of [...this.asleep]) {
      // One that cannot be read is reported when its tab is selected.
      const stored = await this.scratch.read(id).catch(() => undefined);
      if (stored?.file.header.parent?.id === parentId && !children.includes(id)) closing.push(this.close(id));
    }
    await Promise.allSettled(closing);
    this.forgetClosed(({ parent }) => parent.id === parentId);
  }

  private forgetClosed(which: (side: SideChat, index: number) => boolean): void {
    const gone = this.closed.filter(which);
    this.closed = this.closed.filter((side) => !gone.includes(side));
    for (const { parentLease } of gone) parentLease?.dispose();
  }
}
