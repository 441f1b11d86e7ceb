import * as z from "zod";
import { abortable } from "../../base/async.ts";
import { codeOf, messageOf, OutriggerError } from "../../base/errors.ts";
import { callsOf, remembered, textOf } from "../../chat-log/context.ts";
import { addUsage } from "../../chat-log/state.ts";
import type { Access } from "../../protocol/access.ts";
import type { EventOf, Failure, Prompt, ToolResult, TurnResult } from "../../protocol/events.ts";
import type { ToolCall } from "../../protocol/messages.ts";
import { setting } from "../../protocol/settings.ts";
import type { Tool } from "../../tools/tool.ts";
import type { TurnScope } from "../engine.ts";
import { modelStep } from "./model-step.ts";
import { preparePrefix } from "./prefix.ts";
import { runCalls } from "./tool-calls.ts";

const maxStepsSetting = setting("maxSteps", z.int().min(1).max(100_000).default(1_000));
/** A flaky command deserves a second and a third try; the fourth identical failure is a loop. */
export const MAX_SAME_FAILURES = 4;
const MAX_CUT_OFF_CALLS = 3;
const CUT_OFF_NOTE =
  "Your reply reached the output limit, so none of its tool calls ran. Make smaller calls, such as writing a file in parts.";

export interface TurnInput {
  signal: AbortSignal;
  /** Absent when the turn retries a failed one or answers a note. */
  prompt?: Prompt & { queuedSeq?: number };
  system?: string;
  access?: Access;
}

export function failureOf(error: unknown): Failure {
  return { code: codeOf(error) ?? "internal", message: messageOf(error) };
}

function take({ log }: TurnScope, waiting: readonly EventOf<"queued">[]): void {
  for (const { seq: queuedSeq, note, prompt } of waiting) {
    if (note) log.append({ type: "note", queuedSeq, ...note });
    if (prompt) log.append({ type: "user", queuedSeq, ...prompt });
  }
}

async function brief({ role, log }: TurnScope, signal: AbortSignal): Promise<void> {
  if (!role.briefing) return;
  for (const note of await abortable(role.briefing(), signal).catch(() => [])) log.append({ type: "note", ...note });
}

/** Tells the model what still runs, unless that is what it last heard. */
async function tellRunning({ environment, identity, log }: TurnScope, signal: AbortSignal): Promise<void> {
  const text = await abortable(environment.describeRunning(identity.id), signal).catch(() => "");
  if (!text) return;
  const last = remembered(log).events.findLast(
    (event) => event.type === "note" && event.kind === "context" && !event.label,
  );
  if (last?.type !== "note" || last.text !== text) log.append({ type: "note", kind: "context", text });
}

/** Returns a check that throws when one call keeps failing with nothing changed in between. */
function loopDetector(tools: readonly Tool[]): (call: ToolCall, result: ToolResult) => void {
  const failures = new Map<string, number>();
  return (call, result) => {
    if (result.ok) {
      const onlyRead = tools.some(({ name, parallel }) => name === call.name && parallel);
      if (!onlyRead) failures.clear();
      return;
    }
    const key = `${call.name} ${call.arguments}`;
    const count = (failures.get(key) ?? 0) + 1;
    failures.set(key, count);
    if (count < MAX_SAME_FAILURES) return;
    const message = `Stopped: the model repeated the same failing ${call.name} call ${count} times. Tell it what to do differently.`;
    throw new OutriggerError("repeated-failure", message);
  };
}

async function runSteps(chat: TurnScope, { signal, prompt, system }: TurnInput, result: TurnResult): Promise<void> {
  const { environment, log } = chat;
  const { hooks } = environment;
  const { id: sessionId, cwd } = chat.identity;
  const { turn } = result;
  const where = { sessionId, mode: "run", turn } as const;
  const message = (role: "user" | "assistant", phase: "before" | "after", content: string): Promise<string[]> =>
    hooks.fire("onMessage", { ...where, role, phase, content, prompt: [] }, signal);
  const input = prompt?.text ?? "";

  // Notes come first, so that the prompt is the last thing that the model reads.
  await tellRunning(chat, signal);
  take(
    chat,
    chat.state.queue.filter(({ note }) => note),
  );
  await brief(chat, signal);
  if (prompt) log.append({ type: "user", ...prompt });

  const additions = [...(system ? [system] : []), ...(prompt ? await message("user", "before", input) : [])];
  const prefix = await abortable(preparePrefix(chat, { number: turn, input, additions, signal }), signal);
  await hooks.fire("beforeTurn", { ...where, input, cwd }, signal);
  await hooks.fire("onAgentRunSync", { sessionId, turn, input, cwd }, signal);
  if (prompt) await message("user", "after", input);

  const maxSteps = maxStepsSetting(environment.settings);
  const watch = loopDetector(prefix.tools);
  let cutOffCalls = 0;
  for (let step = 1; step <= maxSteps; step++) {
    signal.throwIfAborted();
    if (step > 1) {
      if (chat.state.queue.some((waiting) => waiting.prompt)) await brief(chat, signal);
      take(chat, chat.state.queue);
    }
    result.steps = step;
    chat.live.update({ type: "step", turn, step });
    await hooks.fire("beforeStep", { ...where, step, input }, signal);
    const model = await abortable(environment.resolveModel(chat.model), signal);
    result.model = model.id;
    const reply = await modelStep(chat, model, prefix, signal);
    if (reply.usage) result.usage = addUsage(result.usage, reply.usage);
    const text = textOf(reply);
    const calls = callsOf(reply);
    const finished = await runCalls(chat, prefix.tools, calls, { turn, step, signal });
    await hooks.fire("afterStep", { ...where, step, reply: text }, signal);
    signal.throwIfAborted();
    for (const { call, result: outcome } of finished) watch(call, outcome);

    if (reply.end === "filtered")
      throw new OutriggerError("filtered", "The provider's content filter ended this reply. Rephrase the request.");
    if (reply.droppedCalls) {
      if (++cutOffCalls === MAX_CUT_OFF_CALLS) {
        throw new OutriggerError(
          "cut-off",
          "The model's tool calls keep reaching its output limit. Ask for a smaller change.",
        );
      }
      log.append({
        type: "notice",
        level: "warning",
        text: "The reply was cut off at the output limit, so its tool calls did not run.",
      });
      log.append({ type: "note", kind: "instructions", text: CUT_OFF_NOTE });
    } else if (calls.length === 0) {
      if (text.trim() === "")
        log.append({ type: "notice", level: "warning", text: "The model ended its turn without an answer." });
      result.reply = text;
      await message("assistant", "before", text);
      await message("assistant", "after", text);
      return;
    }
  }
  throw new OutriggerError(
    "step-limit",
    `The turn reached ${maxSteps} steps (outrigger.maxSteps). Continue when you are ready.`,
  );
}

/** One turn, from its first event to its last. Never rejects: a failure is part of the result. */
export async function runTurn(chat: TurnScope, input: TurnInput): Promise<TurnResult> {
  const result: TurnResult = { reason: "completed", reply: "", turn: chat.state.turn + 1, steps: 0, model: "" };
  try {
    chat.log.append({ type: "turn-start", turn: result.turn, ...(input.access && { access: input.access }) });
    try {
      await runSteps(chat, input, result);
    } catch (error) {
      Object.assign(
        result,
        input.signal.aborted ? { reason: "cancelled" } : { reason: "failed", error: failureOf(error) },
      );
    }
    const { turn, reason, error } = result;
    const ended = {
      sessionId: chat.identity.id,
      mode: "run",
      turn,
      reason,
      code: error?.code ?? null,
    } as const;
    // Plugins hear of a stopped turn too, but Stop does not wait for them.
    await abortable(chat.environment.hooks.fire("afterTurn", ended), input.signal).catch(() => {});
    chat.log.append({ type: "turn-end", reason, error });
  } catch (error) {
    Object.assign(result, { reason: "failed", error: failureOf(error) });
  }
  return result;
}
