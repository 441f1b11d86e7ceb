import { setMaxListeners } from "node:events";
import { type Deferred, deferred } from "../base/async.ts";
import type { Disposable } from "../base/disposable.ts";
import { Emitter } from "../base/emitter.ts";
import { failureOf, logFailure, OutriggerError } from "../base/errors.ts";
import type { ChatLog } from "../chat-log/log.ts";
import type { ChatState } from "../chat-log/state.ts";
import type { Access } from "../protocol/access.ts";
import type { Failure, Note, Prompt, TurnResult } from "../protocol/events.ts";
import type { Reasoning } from "../protocol/messages.ts";
import { looseEnds, returnPrompts } from "./recovery.ts";

/** More than any model's window holds. */
export const MAX_PROMPT_CHARS = 4_000_000;
export const MAX_QUEUED = 200;
/** A server that crashes each time that the agent restarts it must not spend tokens all night. */
const MAX_WAKES_IN_A_ROW = 20;
/** Each of the calls that run at once listens for Stop a few times. Past this, Node warns of a leak. */
const MAX_STOP_LISTENERS = 100;

function checkPrompt({ text, images }: Prompt): void {
  if (text.trim() === "" && !images?.length)
    throw new OutriggerError("empty-prompt", "The prompt is empty. Type a message.");
  if (text.length > MAX_PROMPT_CHARS) {
    throw new OutriggerError(
      "too-large",
      `The prompt is over ${MAX_PROMPT_CHARS} characters. Save it as a file and mention that.`,
    );
  }
}

/** For one turn. `access` can only narrow what the user's setting gives. */
export interface TurnOptions {
  model?: string;
  reasoning?: Reasoning;
  access?: Access;
  /** Joins the system prompt. */
  system?: string;
}

export interface TurnInput {
  /** Absent when the turn retries a failed one or answers a note. */
  prompt?: Prompt & { queuedSeq?: number };
  options: TurnOptions;
  /** Called once the prompt is in the log. */
  onLogged?(): void;
}

interface Work {
  controller: AbortController;
  done: Promise<unknown>;
  options: TurnOptions;
  /** The last event before Stop. A prompt that is sent after it is meant to run. */
  stoppedAt?: number;
}

/** Decides when a chat's turns run, and keeps what arrives meanwhile. */
export class TurnQueue {
  private readonly changed = new Emitter();
  /** Work began or ended. */
  readonly onChange = this.changed.event;
  private readonly stopping = new Emitter();
  /** A listener stops what it runs for this chat. Stop waits for the promise that it returns. */
  readonly onStop = this.stopping.event;
  /** Why the last turn's end is not in the log. */
  unsaved?: Failure;

  private work?: Work;
  /** The senders of queued prompts, by the event that queued them. */
  private readonly senders = new Map<number, { result: Deferred<TurnResult>; options: TurnOptions }>();
  private wakeFor = new Set<number>();
  private wakes = 0;
  /** A turn that a note starts has the options of the turn that it follows from. The log keeps its limit. */
  private lastOptions: TurnOptions = {};
  private closed = false;

  constructor(
    private readonly chat: {
      log: ChatLog;
      state: Readonly<ChatState>;
      replies: { waitsFor(approvalId: string): boolean };
      lease(): Disposable;
    },
    private readonly runTurn: (input: TurnInput, signal: AbortSignal) => Promise<TurnResult>,
  ) {}

  get running(): boolean {
    return this.work !== undefined;
  }

  /** Of the turn that runs. */
  get options(): TurnOptions {
    return this.work?.options ?? {};
  }

  add({ prompt, options, onLogged }: TurnInput & { prompt: Prompt }): Promise<TurnResult> {
    checkPrompt(prompt);
    this.wakes = 0;
    if (!this.running) return this.startTurn({ prompt, options, onLogged });
    const result = deferred<TurnResult>();
    this.senders.set(this.enqueue({ prompt }), { result, options });
    onLogged?.();
    return result.promise;
  }

  addNote(note: Note, wake: boolean): void {
    const seq = this.enqueue({ note });
    if (!wake || this.chat.state.stopped) return;
    this.wakeFor.add(seq);
    if (!this.running) this.next();
  }

  /** Goes on after a failed or stopped turn, with no new prompt. */
  resume(): Promise<TurnResult> {
    this.requireIdle();
    return this.startTurn({ options: {} });
  }

  unqueue(queuedSeq: number): void {
    if (!this.chat.state.queue.some(({ seq }) => seq === queuedSeq)) return;
    this.chat.log.append({ type: "unqueued", queuedSeq });
    this.senders.get(queuedSeq)?.result.resolve(this.notRun());
    this.senders.delete(queuedSeq);
  }

  /** `who` begins a sentence for the model. From here on no note wakes the chat, until a turn is started for it. */
  stop(who = "The user"): Promise<void> {
    const { log, state } = this.chat;
    try {
      if (state.turn > 0 && !state.stopped && !this.closed) log.append({ type: "stop" });
    } catch (error) {
      // Stop must work on a full disk too, where no note can be stored to wake it either.
      logFailure("A stop was not stored")(error);
    }
    return this.abort(`${who} stopped the turn.`);
  }

  /** Stops, and takes no more prompts. */
  async close(): Promise<void> {
    this.closed = true;
    await this.abort("The turn was stopped.");
  }

  private async abort(cause: string): Promise<void> {
    const { work } = this;
    const others = this.stopping.fireAndWait();
    if (work) work.stoppedAt = this.chat.log.lastSeq;
    work?.controller.abort(new OutriggerError("stopped", cause));
    await Promise.all([work?.done, others]);
  }

  /** Runs a job that is not a turn. Prompts wait for it, and Stop aborts it. */
  async exclusively<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.requireIdle();
    return this.occupy({}, job);
  }

  /** Closes what a crash left open. Throws `chat-busy` when it is open because another window is at work. */
  recover(): void {
    const loose = () =>
      looseEnds(this.chat.state).filter((end) => !("approvalId" in end && this.chat.replies.waitsFor(end.approvalId)));
    if (this.running || loose().length === 0) return;
    const release = this.chat.log.hold();
    try {
      for (const event of loose()) this.chat.log.append(event);
    } finally {
      release();
    }
  }

  private requireIdle(): void {
    if (this.running)
      throw new OutriggerError("chat-running", "The chat is still working. Wait for it, or stop it first.");
  }

  private enqueue(input: { prompt?: Prompt; note?: Note }): number {
    if (this.chat.state.queue.length >= MAX_QUEUED) {
      throw new OutriggerError(
        "queue-full",
        `${MAX_QUEUED} messages already wait for this chat. Let it catch up first.`,
      );
    }
    return this.chat.log.append({ type: "queued", ...input }).seq;
  }

  private notRun(): TurnResult {
    return { reason: "cancelled", reply: "", turn: this.chat.state.turn, steps: 0, model: "" };
  }

  /** Runs `job` as the chat's one piece of work, with the log held against other windows. */
  private occupy<T>(options: TurnOptions, job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.closed) throw new OutriggerError("not-found", "This chat is closed.");
    const release = this.chat.log.hold();
    const lease = this.chat.lease();
    const controller = new AbortController();
    setMaxListeners(MAX_STOP_LISTENERS, controller.signal);
    const done = deferred();
    const work: Work = { controller, done: done.promise, options };
    this.work = work;
    this.unsaved = undefined;
    this.changed.fire();
    return job(controller.signal).finally(() => {
      this.work = undefined;
      if (work.stoppedAt !== undefined) this.dropWaiting(this.notRun(), work.stoppedAt);
      this.next();
      release();
      this.changed.fire();
      done.resolve();
      lease.dispose();
    });
  }

  private startTurn(input: TurnInput): Promise<TurnResult> {
    const { prompt, options } = input;
    const release = this.chat.log.hold();
    try {
      if (this.chat.state.openTurnSeq !== undefined) this.recover();
      this.lastOptions = options;
      return this.occupy(options, async (signal) => {
        const result = await this.runTurn(input, signal);
        if (result.error?.code === "store-failed" || this.chat.state.openTurnSeq !== undefined)
          this.unsaved = result.error;
        for (const [seq, sender] of this.senders) {
          const waits = this.chat.state.queue.some((queued) => queued.seq === seq);
          if (waits && seq !== prompt?.queuedSeq) continue;
          sender.result.resolve(result);
          this.senders.delete(seq);
        }
        if (result.reason === "failed") this.dropWaiting(result);
        return result;
      });
    } finally {
      release();
    }
  }

  private dropWaiting(result: TurnResult, upToSeq = this.chat.log.lastSeq): void {
    this.wakeFor.clear();
    for (const [seq, sender] of this.senders) {
      if (seq > upToSeq) continue;
      sender.result.resolve(result);
      this.senders.delete(seq);
    }
    try {
      const dropped = this.chat.state.queue.filter(({ seq }) => seq <= upToSeq);
      for (const event of returnPrompts(dropped)) this.chat.log.append(event);
    } catch (error) {
      this.unsaved = failureOf(error);
    }
  }

  /** Starts the turn that waiting input calls for, if any. Prompts are answered one at a time, in order. */
  private next(): void {
    const { queue } = this.chat.state;
    const waiting = queue.find(({ seq }) => this.senders.has(seq));
    const woken = queue.some(({ seq }) => this.wakeFor.has(seq));
    this.wakeFor = new Set();
    try {
      if (waiting?.prompt) {
        const options = this.senders.get(waiting.seq)?.options ?? {};
        void this.startTurn({ prompt: { ...waiting.prompt, queuedSeq: waiting.seq }, options });
      } else if (woken && ++this.wakes <= MAX_WAKES_IN_A_ROW) {
        void this.startTurn({ options: { ...this.lastOptions, access: this.chat.state.turnAccess } });
      } else if (woken) {
        const text = `The agent was woken ${MAX_WAKES_IN_A_ROW} times in a row. It hears the rest with your next message.`;
        this.chat.log.append({ type: "notice", level: "warning", text });
      }
    } catch (error) {
      this.dropWaiting({ ...this.notRun(), reason: "failed", error: failureOf(error) });
    }
  }
}
