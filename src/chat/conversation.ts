import type { Event } from "../base/emitter.ts";
import type { Access, ApprovalAnswer } from "../protocol/access.ts";
import type { ChatEvent, EventBody, LiveUpdate, Note, Prompt, TurnResult } from "../protocol/events.ts";
import type { Reasoning } from "../protocol/messages.ts";

/** For one turn. `access` can only narrow what the user's setting gives. */
export interface TurnOptions {
  model?: string;
  reasoning?: Reasoning;
  access?: Access;
  /** Joins the system prompt. */
  system?: string;
}

/** A chat, as the parts around the agent see it. */
export interface Conversation {
  readonly id: string;
  readonly cwd: string;
  readonly running: boolean;
  readonly onEvent: Event<ChatEvent>;
  readonly onLive: Event<LiveUpdate>;
  /** Its own events that were not rewound. */
  events(): readonly ChatEvent[];
  /** Starts a turn, or joins the running one between steps. Resolves when the turn that took the prompt ends, however it ends. */
  send(prompt: Prompt, options?: TurnOptions): Promise<TurnResult>;
  /** Tells the model something once: between steps, else with the next prompt or, with `wake`, in a turn of its own. */
  tell(note: Note, options?: { wake?: boolean }): void;
  record(event: EventBody): void;
  stop(): Promise<void>;
  /** These two return false when nothing waits under that id. */
  approve(approvalId: string, answer: ApprovalAnswer): boolean;
  answer(questionId: string, answer: string | null): boolean;
}

export interface Conversations {
  /** A new stored chat. It does not become the current one. */
  create(options?: { id?: string; cwd?: string; title?: string }): Conversation;
  /** A chat or side chat that is open in this window. */
  find(id: string): Conversation | undefined;
  /** Opens a stored chat if need be. Rejects with code `not-found`. */
  open(id: string): Promise<Conversation>;
  /** A side chat was closed or a chat deleted: whatever it owns must end. */
  readonly onDidEnd: Event<string>;
}
