// Asks the user about each change that the terminal host has held, carries out the answer, and tells the model.
import { setMaxListeners } from "node:events";
import { abortable, delay } from "../base/async.ts";
import { DisposableStore } from "../base/disposable.ts";
import type { Event } from "../base/emitter.ts";
import { codeOf, logFailure, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Chat } from "../chat/chat.ts";
import type { Chats } from "../chat/chats.ts";
import type { ApprovalRequest } from "../protocol/access.ts";
import { type Held, MAX_HELD_BYTES, type Release } from "../protocol/held.ts";
import type { WindowPorts } from "../protocol/ports.ts";
import { approvalsSetting } from "../protocol/settings.ts";
import type { ProcessInfo } from "../protocol/terminal-host.ts";
import { unlessGone } from "../shell/handles.ts";
import type { HostClient } from "../shell/host-client.ts";
import { gitWarning, outcomeNote, proposalsOf, questionFor, stakesOf, type Verdict } from "../tools/held/question.ts";
import type { HeldRecords } from "../tools/held/records.ts";
import type { HeldNotes } from "../tools/shell/shell.ts";

/** A dead host's watchdog has checked its commands by then. */
const AFTER_CRASH_MS = 3_000;
const MAX_TRIES = 20;

/** Where control files usually are. Other writes are not worth a message to the host. */
const MAY_BE_GUARDED = /\/\.(vscode|git|husky|\w*hooks)\//;

interface KnownWrite {
  path: string;
  after?: { size: number; read(): Promise<Buffer> };
}

/** Writes by the editor and by file tools. */
export interface UserWrites {
  onWillSave: Event<{ path: string; bytes: Buffer }>;
  onDidWrite: Event<KnownWrite>;
}

interface Needs {
  chats: Chats;
  openChat(id: string): Promise<Chat>;
  ports: WindowPorts;
  userWrites: UserWrites;
}

interface Review {
  held: Held;
  done: Promise<void>;
  /** Aborted when its command has taken the change back. */
  withdrawn: AbortController;
}

/** After a reload, only the log knows which call started a process that has ended. */
function loggedCall(chat: Chat | undefined, processId: string): string {
  for (const event of chat?.events() ?? [])
    if (event.type === "tool-result" && event.detail?.processId === processId) return event.callId;
  return "";
}

export class HeldChanges {
  private readonly listeners = new DisposableStore();
  private readonly closing = new AbortController();
  private readonly reviews = new Map<string, Review>();
  /** The processes that a call waits for, with the notes that it has yet to pass on. */
  private readonly calls = new Map<string, string[]>();
  private readonly ended = new WeakSet<Chat>();
  private readonly seen = new Map<string, { held: number; outside: number }>();

  constructor(
    private readonly client: HostClient,
    private readonly records: HeldRecords,
    private readonly needs: Needs,
  ) {
    const { chats, userWrites } = needs;
    // When a host dies, each of its commands waits on this at once.
    setMaxListeners(0, this.closing.signal);
    const failed = logFailure("Held changes were not shown");
    this.listeners.add(client.onDidChange((info) => void this.follow(info).catch(failed)));
    const missed = logFailure("The host missed a write");
    this.listeners.add(userWrites.onDidWrite((write) => void this.vouch(write, true).catch(missed)));
    this.listeners.add(
      userWrites.onWillSave(({ path, bytes }) => {
        this.vouch({ path, after: { size: bytes.length, read: async () => bytes } }, false).catch(missed);
      }),
    );
    this.listeners.add(chats.onDidAdd((chat) => void this.resume(chat).catch(failed)));
  }

  /** Open questions are withdrawn. Their records stay for the next window. */
  dispose(): void {
    this.listeners.dispose();
    this.closing.abort();
  }

  /** Until the returned function is called, answers about this process go to its call and not into notes. */
  readonly notesFor: HeldNotes = (processId) => {
    const notes: string[] = [];
    this.calls.set(processId, notes);
    return async (info, signal) => {
      if (info.held) await this.start((held) => held.processId === processId);
      const open = [...this.reviews.values()].filter(({ held }) => held.processId === processId);
      // Stop ends the wait, and leaves the question open.
      if (info.end) await abortable(Promise.all(open.map(({ done }) => done)), signal).catch(() => {});
      this.calls.delete(processId);
      const waiting = open.filter(({ held }) => this.reviews.has(held.id));
      return [...notes, ...waiting.map(({ held }) => outcomeNote(held, "waiting"))];
    };
  };

  private async vouch({ path, after }: KnownWrite, written: boolean): Promise<void> {
    if (!this.client.guards || !after || after.size > MAX_HELD_BYTES || !MAY_BE_GUARDED.test(path)) return;
    this.client.notify("vouch", { path, written, data: (await after.read()).toString("latin1") });
  }

  private async follow(info: ProcessInfo): Promise<void> {
    const { id, owner, end, held = 0, changedOutside = [] } = info;
    const known = this.seen.get(id) ?? { held: 0, outside: 0 };
    if (end) this.seen.delete(id);
    else this.seen.set(id, { held, outside: changedOutside.length });
    for (const path of end ? [] : changedOutside.slice(known.outside)) {
      const text = `${path} changed while “${oneLine(info.title, 60)}” ran. The command wrote no file then, so the change is taken as yours and stays.`;
      this.needs.chats.find(owner.id)?.record({ type: "notice", level: "info", text });
    }
    const crashed = end?.reason === "crash" && info.sandbox !== undefined;
    // The window may close meanwhile.
    if (crashed) await delay(AFTER_CRASH_MS, this.closing.signal).catch(() => {});
    if (crashed || held > known.held) await this.start(({ processId }) => processId === id);
  }

  /** After a reload or a crash. What has no chat any more is asked in any window with its folder. */
  private async resume(chat: Chat): Promise<void> {
    if (await this.records.hasUnfinished()) await this.client.started();
    const waiting = await this.records.waiting();
    if (waiting.length === 0) return;
    const { roots } = await chat.workspace.boundary();
    const stored = new Set((await this.needs.chats.list()).map(({ id }) => id));
    const isOrphan = (held: Held): boolean =>
      !stored.has(held.owner.id) && held.roots.some((root) => roots.includes(root));
    await this.start((held) => held.owner.id === chat.id || isOrphan(held));
  }

  private async start(wanted: (held: Held) => boolean): Promise<void> {
    for (const { held, withdrawn } of [...this.reviews.values()]) {
      if (wanted(held) && !(await this.records.isWaiting(held))) withdrawn.abort();
    }
    for (const held of (await this.records.waiting()).filter(wanted)) {
      if (this.reviews.has(held.id) || this.closing.signal.aborted) continue;
      const withdrawn = new AbortController();
      const done = this.review(held, AbortSignal.any([withdrawn.signal, this.closing.signal]))
        .catch((error) => {
          if (withdrawn.signal.aborted) return;
          // The window that runs the chat asks.
          if (this.closing.signal.aborted || codeOf(error) === "chat-busy") return;
          this.needs.ports.notify(
            "warning",
            `A held change is still waiting, and is shown again after a reload: ${messageOf(error)}`,
          );
        })
        .finally(() => this.reviews.delete(held.id));
      this.reviews.set(held.id, { held, done, withdrawn });
    }
  }

  private async review(held: Held, signal: AbortSignal): Promise<void> {
    const verdict = await this.decide(held, signal);
    if (!verdict) return;
    const [note, warning] = [outcomeNote(held, verdict), verdict === "allowed" ? undefined : gitWarning(held)];
    const chat = await this.chatOf(held);
    const call = this.calls.get(held.processId);
    const label = `${verdict === "allowed" ? "Allowed" : "Refused"}: a held change by ${oneLine(held.command, 80)}`;
    if (call) call.push(note);
    else chat?.tell({ kind: "process", text: note, label });
    if (warning && chat) chat.record({ type: "notice", level: "warning", text: warning });
    else if (warning) this.needs.ports.notify("warning", warning);
  }

  /** An answer covers the lines that the user saw. If applying them has come to mean more, they are asked again. */
  private async decide(held: Held, signal: AbortSignal): Promise<Verdict | undefined> {
    let allowed: string | undefined;
    for (let tries = 0; await this.records.isWaiting(held); tries++) {
      if (tries === MAX_TRIES) throw new Error("Its files keep changing.");
      const proposals = proposalsOf(held);
      if (proposals.length === 0)
        return this.records.remove(held).then(() => (allowed === undefined ? undefined : "allowed"));
      if (allowed === stakesOf(proposals)) {
        if (await this.release(held, proposals)) return this.records.remove(held).then(() => "allowed");
        continue;
      }
      const never = approvalsSetting(this.needs.ports.settings) === "never";
      const chat = await this.chatOf(held);
      const stakes = stakesOf(proposals);
      const answer =
        !never && (await this.ask(held, chat, questionFor(held, proposals, chat?.access ?? "workspace-write"), signal));
      if (answer === false) return this.records.keepRefused(held).then(() => (never ? "never" : "denied"));
      if (answer) allowed = stakes;
    }
    return undefined;
  }

  /** The command has often ended by now, so the write gets a checkpoint of its own, in that command's name. */
  private async release(held: Held, changes: Release[]): Promise<boolean> {
    const host = await this.client.started();
    const chat = await this.chatOf(held);
    const callId = this.client.find(held.processId)?.membership?.callId ?? loggedCall(chat, held.processId);
    const watch = await chat?.workspace.checkpoints.watch({
      ...(chat.role.actsFor ?? { chatId: chat.id, callId }),
      title: oneLine(held.command, 200),
      writes: (path) => changes.some((change) => change.path === path),
    });
    try {
      return await host.request("releaseHeld", { id: held.id, changes, confine: held.confine });
    } finally {
      await watch?.end();
    }
  }

  /** Resolves with `undefined` if the chat ends first, as a background task does. */
  private async ask(
    held: Held,
    chat: Chat | undefined,
    request: ApprovalRequest,
    signal: AbortSignal,
  ): Promise<boolean | undefined> {
    if (!chat) {
      const asker = held.owner.kind === "plugin" ? held.owner.id : "Outrigger";
      return abortable(this.needs.ports.confirm(asker, request), signal);
    }
    const ended = new AbortController();
    const listener = chat.onDispose(() => ended.abort());
    const { callId = "", turn = 0 } = this.client.find(held.processId)?.membership ?? {};
    const asker = { callId, turn, step: 0, signal: AbortSignal.any([ended.signal, signal]) };
    try {
      const answer = await chat.use(
        () => chat.role.requestApproval?.(request, asker) ?? chat.replies.requestApproval(request, asker),
      );
      return answer !== "deny";
    } catch (error) {
      if (!ended.signal.aborted || signal.aborted) throw error;
      this.ended.add(chat);
      return undefined;
    } finally {
      listener.dispose();
    }
  }

  private async chatOf({ owner }: Held): Promise<Chat | undefined> {
    const chat = owner.kind === "agent" ? await unlessGone(this.needs.openChat(owner.id)) : undefined;
    return chat && !this.ended.has(chat) ? chat : undefined;
  }
}
