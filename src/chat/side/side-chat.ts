import * as z from "zod";
import type { Disposable } from "../../base/disposable.ts";
import { OutriggerError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { ChatLog } from "../../chat-log/log.ts";
import type { ChatIdentity } from "../../chat-log/log-lines.ts";
import { narrowest } from "../../protocol/access.ts";
import type { Attachment, Note } from "../../protocol/events.ts";
import { setting } from "../../protocol/settings.ts";
import { FINDING_HEADING } from "../../protocol/view-constants.ts";
import type { SideChatLimits } from "../../tools/gate.ts";
import type { OwnCopy } from "../../workspace/copy/own-copy.ts";
import { Chat } from "../chat.ts";
import { shareCost } from "./cost.ts";
import { describePresent, digest, hasNews } from "./digest.ts";
import { copyNotes, withoutHooks } from "./in-copy.ts";

const sideAccessSetting = setting("sideChat.access", z.enum(["ask", "read-only", "inherit"]).default("ask"));
/** About 25,000 tokens: a finding, not a transcript. */
export const MAX_FINDING_CHARS = 100_000;
const ASK_FOR_FINDING =
  "Write what this side chat found or decided, as a short message to the agent of the parent chat, which has seen none of it. Name any file that you changed. Call no tool, and write only the message.";

/** Something beside the parent that a side chat is about, such as a terminal. Read again for each prompt. */
export type Subject = () => Promise<Attachment>;

/** A chat that points into its parent's log, and what ties it to that parent. */
export class SideChat implements SideChatLimits {
  readonly chat: Chat;
  subject?: Subject;
  /** Held while this side chat is open or can be reopened. */
  parentLease?: Disposable;
  hasScratchCopy = false;
  private unlocked = false;
  private lastPresent: string;
  private lastSubject = "";
  private readonly cautioned = new Set<number>();

  constructor(
    readonly parent: Chat,
    identity: ChatIdentity,
    log: ChatLog,
    /** The last of the parent's events that the model has heard of, or is not meant to. */
    public seen: number,
    readonly copy?: OwnCopy,
  ) {
    this.lastPresent = describePresent(parent);
    this.chat = new Chat(
      copy ? withoutHooks(parent.environment) : parent.environment,
      copy?.workspace ?? parent.workspace,
      identity,
      log,
      {
        parentId: parent.id,
        ownCopy: copy !== undefined,
        // Only the sandbox keeps a command inside the copy.
        access: () => (copy ? narrowest(parent.access, "workspace-write") : parent.access),
        sideLimits: this,
        tools: parent.lastTools,
        briefing: () => this.briefing(),
      },
    );
    shareCost(this.chat, parent);
  }

  get id(): string {
    return this.chat.id;
  }

  mode(): ReturnType<SideChatLimits["mode"]> {
    if (this.copy) return "inherit";
    const mode = sideAccessSetting(this.parent.environment.settings);
    return mode === "ask" && this.unlocked ? "inherit" : mode;
  }

  unlock(): void {
    this.unlocked = true;
  }

  caution(path: string): ReturnType<SideChatLimits["caution"]> {
    const { log, state } = this.parent;
    if (this.copy || state.openTurnSeq === undefined) return undefined;
    const change = log
      .range(state.openTurnSeq)
      .findLast((event) => event.type === "file-change" && event.path === path);
    if (!change || this.cautioned.has(change.seq)) return undefined;
    return {
      reason: "The main chat has changed this file in the turn that it is still running, so the two edits may clash.",
      accept: () => void this.cautioned.add(change.seq),
    };
  }

  sendBack(text: string): void {
    if (text.trim() === "")
      throw new OutriggerError("empty-prompt", "There is nothing to send back. Write the finding first.");
    if (text.length > MAX_FINDING_CHARS) {
      throw new OutriggerError("too-large", `A finding holds at most ${MAX_FINDING_CHARS} characters. Shorten it.`);
    }
    const { parent, chat } = this;
    const say = (notice: string): void => chat.record({ type: "notice", level: "info", text: notice });
    parent.tell({ kind: "side-chat", text: FINDING_HEADING + text });
    const queuedSeq = parent.log.lastSeq;
    // By name, since the chat view may show another chat by now.
    const where = parent.state.title ? `the chat “${oneLine(parent.state.title, 40)}”` : "the chat that this one left";
    const until = parent.running ? "the agent's next step or, if its turn ends first, " : "";
    say(`The finding waits in ${where} for ${until}your next prompt there.`);
    const watching = parent.onEvent((event) => {
      if (!("queuedSeq" in event) || event.queuedSeq !== queuedSeq) return;
      watching.dispose();
      say(event.type === "note" ? `The finding has reached the agent of ${where}.` : "The finding was taken back.");
    });
    chat.onDispose(() => watching.dispose());
  }

  /** A summary for the user to edit and send back. It does not join the chat. */
  draftFinding(signal: AbortSignal): Promise<string> {
    return this.chat.engine.askAside(ASK_FOR_FINDING, signal);
  }

  private async briefing(): Promise<Note[]> {
    const notes: Note[] = this.copy ? await copyNotes(this.chat, this.copy) : [];
    // A terminal that is gone leaves its last capture standing.
    const subject = await this.subject?.().catch(() => undefined);
    if (subject && subject.text !== this.lastSubject) notes.push(this.noteOn(subject));
    const { lastSeq } = this.parent.log;
    const present = describePresent(this.parent);
    if (hasNews(this.parent, this.seen) || present !== this.lastPresent) {
      notes.push({ kind: "digest", text: digest(this.parent, this.seen, lastSeq, present) });
    }
    this.seen = lastSeq;
    this.lastPresent = present;
    return notes;
  }

  noteOn({ label, text }: Attachment): Note {
    this.lastSubject = text;
    return { kind: "context", label, text: `The user's questions are about this. ${label}:\n${text}` };
  }
}
