import { setMaxListeners } from "node:events";
import { abortable, type Deferred, deferred } from "../base/async.ts";
import { Emitter, type Event } from "../base/emitter.ts";
import { OutriggerError } from "../base/errors.ts";
import type { ChatLog } from "../chat-log/log.ts";
import type { ChatIdentity } from "../chat-log/log-lines.ts";
import { type ChatState, standingEvents, trackState } from "../chat-log/state.ts";
import type { Role, TurnScope } from "../engines/engine.ts";
import { compact, roomFor } from "../engines/native/compaction.ts";
import { currentPrefix } from "../engines/native/prefix.ts";
import { failureOf, runTurn, type TurnInput } from "../engines/native/turn.ts";
import { type Access, type ApprovalAnswer, narrowest } from "../protocol/access.ts";
import type { ChatEvent, EventBody, Failure, LiveUpdate, Note, Prompt, TurnResult } from "../protocol/events.ts";
import type { Reasoning } from "../protocol/messages.ts";
import { modelSetting, reasoningSetting } from "../protocol/settings.ts";
import { userAccess } from "../tools/gate.ts";
import type { Tool } from "../tools/tool.ts";
import type { Conversation, TurnOptions } from "./conversation.ts";
import type { AgentEnvironment } from "./environment.ts";
import { Live } from "./live.ts";
import { looseEnds, returnPrompts } from "./recovery.ts";
import { UserReplies } from "./user-replies.ts";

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

interface Work {
  controller: AbortController;
  done: Promise<unknown>;
  options: TurnOptions;
  /** The last event before Stop. A prompt that is sent after it is meant to run. */
  stoppedAt?: number;
}

/** One conversation: decides when a turn runs, and keeps what arrives meanwhile. */
export class Chat implements Conversation, TurnScope {
  readonly live = new Live();
  readonly replies: UserReplies;
  readonly onEvent: Event<ChatEvent>;
  readonly onLive: Event<LiveUpdate> = this.live.onUpdate;
  private readonly changed = new Emitter();
  /** Something changed that is not an event, such as `running`. */
  readonly onChange = this.changed.event;
  private readonly stopping = new Emitter<(stopped: Promise<void>) => void>();
  /** A listener stops what it runs for this chat, and hands over what Stop has to wait for. */
  readonly onStop = this.stopping.event;
  lastTools?: readonly Tool[];
  contextWindow?: number;
  /** Why the last turn's end is not in the log. */
  unsaved?: Failure;

  private readonly readState: () => Readonly<ChatState>;
  private work?: Work;
  /** The senders of queued prompts, by the event that queued them. */
  private readonly senders = new Map<number, { result: Deferred<TurnResult>; options: TurnOptions }>();
  private wakeFor = new Set<number>();
  private wakes = 0;
  /** A turn that a note starts has the options of the turn that it follows from. The log keeps its limit. */
  private lastOptions: TurnOptions = {};
  private ended = false;

  constructor(
    readonly environment: AgentEnvironment,
    readonly identity: ChatIdentity,
    readonly log: ChatLog,
    public role: Role = {},
  ) {
    this.readState = trackState(log);
    this.onEvent = log.onEvent;
    log.onEvent((event) => this.live.settle(event));
    this.replies = new UserReplies(identity.id, log, environment.hooks);
  }

  get id(): string {
    return this.identity.id;
  }

  get cwd(): string {
    return this.identity.cwd;
  }

  get state(): Readonly<ChatState> {
    return this.readState();
  }

  get running(): boolean {
    return this.work !== undefined;
  }

  get access(): Access {
    const limit = this.role.access?.() ?? userAccess(this.environment);
    return narrowest(limit, this.work?.options.access ?? limit);
  }

  get model(): string {
    return this.work?.options.model ?? this.state.model ?? modelSetting(this.environment.settings);
  }

  get reasoning(): Reasoning {
    return this.work?.options.reasoning ?? this.state.reasoning ?? reasoningSetting(this.environment.settings);
  }

  events(): readonly ChatEvent[] {
    return standingEvents(this.log);
  }

  record(event: EventBody): void {
    this.log.append(event);
  }

  async send(prompt: Prompt, options: TurnOptions = {}): Promise<TurnResult> {
    return this.submit(prompt, options);
  }

  /** Like `send`, but throws at once when the prompt is not taken. */
  submit(prompt: Prompt, options: TurnOptions = {}): Promise<TurnResult> {
    checkPrompt(prompt);
    this.wakes = 0;
    if (!this.running) return this.startTurn(prompt, options);
    const result = deferred<TurnResult>();
    this.senders.set(this.enqueue({ prompt }), { result, options });
    return result.promise;
  }

  /** Like `submit`, for a sender that lets go of the text: resolves only once the prompt is in the log. */
  async deliver(prompt: Prompt): Promise<{ turn: Promise<TurnResult> }> {
    const logged = deferred();
    const subscription = this.onEvent((event) => {
      const stored = event.type === "queued" ? event.prompt : event.type === "user" ? event : undefined;
      if (stored?.text === prompt.text) logged.resolve();
    });
    try {
      const turn = this.submit(prompt);
      const error = await Promise.race([logged.promise, turn.then((result) => result.error)]);
      if (error) throw new OutriggerError(error.code, error.message);
      return { turn };
    } finally {
      subscription.dispose();
    }
  }

  /** Goes on after a failed or stopped turn, with no new prompt. */
  resume(): Promise<TurnResult> {
    this.requireIdle();
    return this.startTurn(undefined, {});
  }

  tell(note: Note, { wake = false }: { wake?: boolean } = {}): void {
    const seq = this.enqueue({ note });
    if (!wake) return;
    this.wakeFor.add(seq);
    if (!this.running) this.next();
  }

  unqueue(queuedSeq: number): void {
    if (!this.state.queue.some(({ seq }) => seq === queuedSeq)) return;
    this.log.append({ type: "unqueued", queuedSeq });
    this.senders.get(queuedSeq)?.result.resolve(this.notRun());
    this.senders.delete(queuedSeq);
  }

  async stop(): Promise<void> {
    const { work } = this;
    const ending = work ? [work.done] : [];
    this.stopping.fire((stopped) => ending.push(stopped));
    if (work) work.stoppedAt = this.log.lastSeq;
    work?.controller.abort(new OutriggerError("stopped", "Stopped."));
    await Promise.all(ending);
  }

  /** Stops, and takes no more prompts. */
  async end(): Promise<void> {
    this.ended = true;
    await this.stop();
  }

  approve(approvalId: string, answer: ApprovalAnswer): boolean {
    return this.replies.approve(approvalId, answer);
  }

  answer(questionId: string, answer: string | null): boolean {
    return this.replies.answer(questionId, answer);
  }

  /** Resolves with whether there was anything to summarize. */
  compact(focus?: string): Promise<boolean> {
    return this.exclusively(async (signal) => {
      const ready = Promise.all([this.environment.resolveModel(this.model), currentPrefix(this)]);
      const [model, prefix] = await abortable(ready, signal);
      return compact(this, { model, prefix, room: roomFor(model, prefix), signal, focus });
    });
  }

  /** Runs a job that is not a turn. Prompts wait for it, and Stop aborts it. */
  async exclusively<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.requireIdle();
    return this.occupy({}, job);
  }

  /** Closes what a crash left open. Throws `chat-busy` when it is open because another window is at work. */
  recover(): void {
    if (this.running || looseEnds(this.state).length === 0) return;
    const release = this.log.hold();
    try {
      for (const event of looseEnds(this.state)) this.log.append(event);
    } finally {
      release();
    }
  }

  private requireIdle(): void {
    if (this.running)
      throw new OutriggerError("chat-running", "The chat is still working. Wait for it, or stop it first.");
  }

  private enqueue(input: { prompt?: Prompt; note?: Note }): number {
    if (this.state.queue.length >= MAX_QUEUED) {
      throw new OutriggerError(
        "queue-full",
        `${MAX_QUEUED} messages already wait for this chat. Let it catch up first.`,
      );
    }
    return this.log.append({ type: "queued", ...input }).seq;
  }

  private notRun(): TurnResult {
    return { reason: "cancelled", reply: "", turn: this.state.turn, steps: 0, model: "" };
  }

  /** Runs `job` as the chat's one piece of work, with the log held against other windows. */
  private occupy<T>(options: TurnOptions, job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.ended) throw new OutriggerError("not-found", "This chat is closed.");
    const release = this.log.hold();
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
    });
  }

  private startTurn(prompt: TurnInput["prompt"], options: TurnOptions): Promise<TurnResult> {
    const release = this.log.hold();
    try {
      if (this.state.openTurnSeq !== undefined) this.recover();
      this.lastOptions = options;
      return this.occupy(options, async (signal) => {
        const result = await runTurn(this, { signal, prompt, system: options.system, access: options.access });
        if (result.error?.code === "store-failed" || this.state.openTurnSeq !== undefined) this.unsaved = result.error;
        for (const [seq, sender] of this.senders) {
          const waits = this.state.queue.some((queued) => queued.seq === seq);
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

  private dropWaiting(result: TurnResult, upToSeq = this.log.lastSeq): void {
    this.wakeFor.clear();
    for (const [seq, sender] of this.senders) {
      if (seq > upToSeq) continue;
      sender.result.resolve(result);
      this.senders.delete(seq);
    }
    try {
      const dropped = this.state.queue.filter(({ seq }) => seq <= upToSeq);
      for (const event of returnPrompts(dropped)) this.log.append(event);
    } catch (error) {
      this.unsaved = failureOf(error);
    }
  }

  /** Starts the turn that waiting input calls for, if any. Prompts are answered one at a time, in order. */
  private next(): void {
    const { queue } = this.state;
    const waiting = queue.find(({ seq }) => this.senders.has(seq));
    const woken = queue.some(({ seq }) => this.wakeFor.has(seq));
    this.wakeFor = new Set();
    try {
      if (waiting?.prompt) {
        void this.startTurn(
          { ...waiting.prompt, queuedSeq: waiting.seq },
          this.senders.get(waiting.seq)?.options ?? {},
        );
      } else if (woken && ++this.wakes <= MAX_WAKES_IN_A_ROW) {
        void this.startTurn(undefined, { ...this.lastOptions, access: this.state.turnAccess });
      } else if (woken) {
        const text = `The agent was woken ${MAX_WAKES_IN_A_ROW} times in a row. It hears the rest with your next message.`;
        this.log.append({ type: "notice", level: "warning", text });
      }
    } catch (error) {
      this.dropWaiting({ ...this.notRun(), reason: "failed", error: failureOf(error) });
    }
  }
}
