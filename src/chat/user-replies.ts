import { randomUUID } from "node:crypto";
import { abortable, deferred } from "../base/async.ts";
import type { ChatLog } from "../chat-log/log.ts";
import type { ApprovalAnswer, ApprovalRequest } from "../protocol/access.ts";
import type { EventBody } from "../protocol/events.ts";
import type { Hooks } from "../protocol/hooks.ts";
import type { Asker } from "../tools/run-calls.ts";

/** One chat's approvals and questions, from being logged until the user replies or the asker gives up. */
export class UserReplies {
  private readonly approvals = new Map<string, (answer: ApprovalAnswer) => void>();
  private readonly questions = new Map<string, (answer: string | null) => void>();

  constructor(
    private readonly sessionId: string,
    private readonly log: ChatLog,
    private readonly hooks: Hooks,
  ) {}

  async requestApproval(request: ApprovalRequest, { callId, signal }: Asker): Promise<ApprovalAnswer> {
    const about = { sessionId: this.sessionId, action: request.need.kind, resource: request.subject };
    await this.hooks.fire("onAgentRequestPermission", about, signal);
    const approvalId = randomUUID();
    return this.wait(
      this.approvals,
      approvalId,
      signal,
      { type: "approval", approvalId, callId, request },
      (answer) => ({
        type: "approval-result",
        approvalId,
        answer: answer ?? "cancelled",
      }),
    );
  }

  async ask(question: string, options: string[] | undefined, asker: Asker): Promise<string | null> {
    const { sessionId } = this;
    const { callId, turn, step, signal } = asker;
    const questionId = randomUUID();
    await this.hooks.fire("onAgentAsk", { sessionId, askId: questionId, turn, step, question, options }, signal);
    const asked = { type: "question", questionId, callId, question, options } as const;
    const answer = await this.wait(this.questions, questionId, signal, asked, (given) => ({
      type: "answer",
      questionId,
      answer: given ?? null,
    }));
    if (answer !== null) await this.hooks.fire("onUserAnswer", { sessionId, askId: questionId, answer }, signal);
    return answer;
  }

  /** A command's question about a host can be open while no turn runs. */
  waitsFor(approvalId: string): boolean {
    return this.approvals.has(approvalId);
  }

  /** This and `answer` return false when nothing waits under that id. */
  approve(approvalId: string, answer: ApprovalAnswer): boolean {
    this.approvals.get(approvalId)?.(answer);
    return this.approvals.delete(approvalId);
  }

  answer(questionId: string, answer: string | null): boolean {
    this.questions.get(questionId)?.(answer);
    return this.questions.delete(questionId);
  }

  private async wait<T>(
    waiting: Map<string, (answer: T) => void>,
    id: string,
    signal: AbortSignal,
    asked: EventBody,
    answered: (answer: T | undefined) => EventBody,
  ): Promise<T> {
    signal.throwIfAborted();
    const reply = deferred<T>();
    // Held throughout, so that another window does not take the open question for the remains of a crash.
    const release = this.log.hold();
    waiting.set(id, reply.resolve);
    // A rewind takes the question back, but not the command that waits for its answer.
    let seq = 0;
    const rewinds = this.log.onEvent(async (event) => {
      if (event.type !== "rewind" || event.toSeq > seq) return;
      await Promise.resolve();
      if (waiting.has(id)) seq = this.log.append(asked).seq;
    });
    try {
      seq = this.log.append(asked).seq;
      // Only Stop rejects, and that is thrown below, once the log says so.
      const answer = await abortable(reply.promise, signal).catch(() => undefined);
      this.log.append(answered(answer));
      signal.throwIfAborted();
      return answer as T;
    } finally {
      rewinds.dispose();
      waiting.delete(id);
      release();
    }
  }
}
