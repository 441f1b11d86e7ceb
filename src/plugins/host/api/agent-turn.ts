// One turn that a plugin runs: its events in Wellspring's form, and its approvals and questions.

import { logFailure } from "../../../base/errors.ts";
import { head } from "../../../base/text.ts";
import type { Chat } from "../../../chat/chat.ts";
import type { TurnOptions } from "../../../chat/turn-queue.ts";
import type { ApprovalRequest } from "../../../protocol/access.ts";
import type { ChatEvent, LiveUpdate, Prompt, TurnResult } from "../../../protocol/events.ts";
import type { ToolCall } from "../../../protocol/messages.ts";
import { PLUGIN_TIMEOUTS_MS } from "../../protocol/limits.ts";
import type { Call, PluginHost } from "./host.ts";

const MAX_RESULT_CHARS = 16_000;

interface Waiting {
  /** Absent for a question. */
  request?: ApprovalRequest;
  timer?: NodeJS.Timeout;
}

function approvalEvent(approvalId: string, { need, subject, access, reasons }: ApprovalRequest, cwd: string): object {
  const asked = need.kind === "command" ? need : undefined;
  const request = {
    ...{ approvalId, command: subject, argv: [], cwd: asked?.cwd ?? cwd, network: asked?.network },
    currentPermission: access,
    requestedPermission: asked?.access,
    justification: [asked?.justification, ...reasons].filter(Boolean).join(" "),
  };
  return { type: "approval", request };
}

export class PluginTurn {
  private readonly waiting = new Map<string, Waiting>();
  private readonly notStarted = new Map<string, ToolCall>();
  private readonly interjections: Promise<unknown>[] = [];
  private readonly ended = new AbortController();

  /** Without `emit` the plugin hears nothing, so approvals go straight to the user and questions are skipped. */
  constructor(
    private readonly host: PluginHost,
    readonly chat: Chat,
    private readonly options: TurnOptions,
    private readonly emit?: (event: object) => void,
  ) {}

  async run(prompt: Prompt, signal: AbortSignal): Promise<TurnResult> {
    const { chat } = this;
    const subscriptions = [
      chat.onEvent((event) => this.onEvent(event)),
      chat.live.onUpdate((live) => this.onLive(live)),
    ];
    signal.addEventListener("abort", () => this.host.finishWith(chat.stop("A plugin")), { signal: this.ended.signal });
    try {
      const result = await chat.send(prompt, this.options);
      // One that came too late for this turn gets a turn of its own, which is still the plugin's to watch.
      for (const interjection of this.interjections) await interjection;
      return result;
    } finally {
      this.ended.abort();
      for (const subscription of subscriptions) subscription.dispose();
      for (const { timer } of this.waiting.values()) clearTimeout(timer);
    }
  }

  interject(text: string): boolean {
    if (!this.chat.running) return false;
    this.interjections.push(
      this.chat.send({ text }, this.options).catch(logFailure("A plugin's interjection was refused")),
    );
    return true;
  }

  waitsFor(id: string): boolean {
    return this.waiting.has(id);
  }

  /** The plugin's yes counts for what the plugin could do by itself. For more, the gate asks the user. */
  async approve(approvalId: string, approved: boolean, call: Call): Promise<boolean> {
    const { request, timer } = this.waiting.get(approvalId) ?? {};
    if (!request) return false;
    clearTimeout(timer);
    this.waiting.delete(approvalId);
    const allowed = approved && (await succeeds(call.permit(request.need)));
    return this.chat.replies.approve(approvalId, allowed ? "allow" : "deny");
  }

  private onLive(update: LiveUpdate): void {
    if (update.type === "delta")
      this.emit?.({ type: update.kind === "text" ? "delta" : "reasoning", text: update.text });
    else if (update.type === "step") this.emit?.(update);
    else if (update.type === "progress") this.announce(update.callId);
  }

  private announce(id: string): void {
    const call = this.notStarted.get(id);
    this.notStarted.delete(id);
    if (call) this.emit?.({ type: "tool", id, name: call.name, phase: "start", arguments: call.arguments });
  }

  private onEvent(event: ChatEvent): void {
    const { chat, emit } = this;
    switch (event.type) {
      case "turn-start":
        emit?.({ type: "session", sessionId: chat.id, turn: event.turn });
        break;
      case "assistant":
        for (const part of event.parts) if (part.type === "tool-call") this.notStarted.set(part.id, part);
        break;
      case "tool-result": {
        const { callId: id, name, ok, text } = event;
        const result = head(text, MAX_RESULT_CHARS);
        this.announce(id);
        emit?.({ type: "tool", id, name, phase: "end", ok, result, truncated: result !== text });
        break;
      }
      case "approval":
        this.onApproval(event.approvalId, event.request);
        break;
      case "question": {
        const { questionId: askId, question, options } = event;
        const timer = setTimeout(() => chat.replies.answer(askId, null), emit ? PLUGIN_TIMEOUTS_MS.ask : 0);
        this.waiting.set(askId, { timer });
        emit?.({ type: "ask", request: { askId, question, options } });
        break;
      }
      case "approval-result":
      case "answer": {
        const id = event.type === "answer" ? event.questionId : event.approvalId;
        clearTimeout(this.waiting.get(id)?.timer);
        this.waiting.delete(id);
      }
    }
  }

  private onApproval(approvalId: string, request: ApprovalRequest): void {
    const { chat, emit } = this;
    const timer = setTimeout(() => chat.replies.approve(approvalId, "deny"), PLUGIN_TIMEOUTS_MS.approval);
    this.waiting.set(approvalId, { request, timer });
    if (emit) emit(approvalEvent(approvalId, request, chat.cwd));
    else {
      const { title, subject, reasons } = request;
      void succeeds(this.host.confirm({ title, subject, reasons }, this.ended.signal)).then((allowed) =>
        chat.replies.approve(approvalId, allowed ? "allow" : "deny"),
      );
    }
  }
}

function succeeds(work: Promise<unknown>): Promise<boolean> {
  // The plugin's API answers with a boolean.
  return work.then(
    () => true,
    () => false,
  );
}
