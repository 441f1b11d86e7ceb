// The request body of Anthropic's Messages API.

import { parseJson } from "../../base/json.ts";
import type { Image, Message, ReplyPart, ToolSpec } from "../../protocol/messages.ts";
import { type Attempt, byIdentity } from "../adapter.ts";

const CACHE_MARK = '"cache_control":{"type":"ephemeral"}';
/** Room for a large file. Older models count the allowance against the context, so their full one is too dear. */
const REPLY_TOKENS = 32_000;
const THINKING_BUDGETS = { low: 2048, medium: 8192, high: 16_384, max: 30_000 };
/** Up to version 4.5, and on other vendors' servers, thinking takes a budget. Later models take an effort. */
const TAKES_EFFORT = /claude-[a-z]+-(4-[6-9]\b|[5-9])/;
const ALWAYS_THINKS = /claude-(fable|mythos|(opus|sonnet)-5-5)/;
/** The models that allow less than a reply and its thinking may take. */
const OUTPUT_LIMITS: readonly [RegExp, number][] = [
  [/claude-opus-4(-[01]\b|-\d{8}|$)/, 32_000],
  [/claude-3-5/, 8192],
  [/claude-3-[a-z]/, 4096],
];

const imageBlocks = (images: readonly Image[] = []): object[] =>
  images.map(({ mediaType, data }) => ({ type: "image", source: { type: "base64", media_type: mediaType, data } }));

function replyBlocks(part: ReplyPart): object[] {
  if (part.type === "tool-call")
    return [{ type: "tool_use", id: part.id, name: part.name, input: parseJson(part.arguments) }];
  if (part.type === "text") return [{ type: "text", text: part.text }];
  const { signature, redactedData: data } = part.metadata?.anthropic ?? {};
  if (data !== undefined) return [{ type: "redacted_thinking", data }];
  return signature === undefined ? [] : [{ type: "thinking", thinking: part.text, signature }];
}

function blocksOf(message: Message): object[] {
  if (message.role === "assistant") return message.parts.flatMap(replyBlocks);
  const content = [{ type: "text", text: message.text }, ...imageBlocks(message.images)];
  if (message.role === "user") return content;
  const result = { tool_use_id: message.callId, content: message.images ? content : message.text };
  return [{ type: "tool_result", ...result, is_error: message.ok ? undefined : true }];
}

/** Each message and tool is serialized once, without the brackets or the last brace that a field may go before. */
const blocksJson = byIdentity((message: Message) => JSON.stringify(blocksOf(message)).slice(1, -2));
const toolJson = byIdentity(({ name, description, parameters }: ToolSpec) =>
  JSON.stringify({ name, description, input_schema: parameters }).slice(0, -1),
);

/** With a budget, a run of tool calls must begin with signed thinking, which another model's run lacks. */
function runLacksThinking(messages: readonly Message[]): boolean {
  const replies = messages.filter((message) => message.role === "assistant");
  const start = replies.findLastIndex(({ parts }) => !parts.some(({ type }) => type === "tool-call")) + 1;
  return replies[start] !== undefined && replies[start].parts[0]?.type !== "reasoning";
}

function thinkingAndLimit(model: string, { reasoning, messages, contextWindow }: Attempt): object {
  const byEffort = TAKES_EFFORT.test(model);
  // Thinking by effort comes out of the same allowance.
  const allowance = Math.min(byEffort ? 2 * REPLY_TOKENS : REPLY_TOKENS, Math.floor(contextWindow / 4));
  const limit = OUTPUT_LIMITS.find(([pattern]) => pattern.test(model))?.[1] ?? Infinity;
  const fields = (more: object, budget = 0): object => ({ max_tokens: Math.min(allowance + budget, limit), ...more });
  if (reasoning === "default") return fields({});
  if (reasoning === "off")
    return fields(
      ALWAYS_THINKS.test(model) ? { output_config: { effort: "low" } } : { thinking: { type: "disabled" } },
    );
  if (byEffort)
    return fields({ thinking: { type: "adaptive", display: "summarized" }, output_config: { effort: reasoning } });
  const budget = THINKING_BUDGETS[reasoning];
  return runLacksThinking(messages)
    ? fields({})
    : fields({ thinking: { type: "enabled", budget_tokens: budget } }, budget);
}

export function messagesBody(model: string, attempt: Attempt): string {
  const { system, tools, messages, marked, refusedFields } = attempt;
  const markedEnd = refusedFields.has("cache_control") ? "}" : `,${CACHE_MARK}}`;
  // Results and the prompts after them are one turn of the user's.
  const turns: { role: string; blocks: string[] }[] = [];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    if (turns.at(-1)?.role !== role) turns.push({ role, blocks: [] });
    turns.at(-1)?.blocks.push(blocksJson(message) + (marked.has(message) ? markedEnd : "}"));
  }
  // Without this the server holds back a large file's content, and the stream looks dead.
  const toolEnd = refusedFields.has("eager_input_streaming") ? "}" : ',"eager_input_streaming":true}';
  const fields = [
    JSON.stringify({ model, stream: true, ...thinkingAndLimit(model, attempt) }).slice(1, -1),
    system && `"system":[{"type":"text","text":${JSON.stringify(system)}${markedEnd}]`,
    tools.length > 0 && `"tools":[${tools.map((tool) => toolJson(tool) + toolEnd).join()}]`,
    `"messages":[${turns.map(({ role, blocks }) => `{"role":"${role}","content":[${blocks.join()}]}`).join()}]`,
  ];
  return `{${fields.filter(Boolean).join()}}`;
}
