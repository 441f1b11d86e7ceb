import { type AnthropicLanguageModelOptions, createAnthropic } from "@ai-sdk/anthropic";
import type { Message } from "../../protocol/messages.ts";
import type { Adapter, Attempt, Endpoint } from "../adapter.ts";
import { sdkPrompt, sdkSettings, streamReply } from "./sdk.ts";

const CACHE_MARK = { anthropic: { cacheControl: { type: "ephemeral" } } };
/** Room for a large file. Older models count the allowance against the context, so their full one is too dear. */
const MAX_REPLY_TOKENS = 32_000;
const THINKING_BUDGETS = { low: 2048, medium: 8192, high: 16_384, max: 30_000 };
/** Up to version 4.5, and on other vendors' servers, thinking takes a budget. Later models take an effort. */
const TAKES_EFFORT = /claude-[a-z]+-(4-[6-9]\b|[5-9])/;
const ALWAYS_THINKS = /claude-(fable|mythos|opus-5-5)/;

/** With a budget, a run of tool calls must begin with signed thinking, which another model's run lacks. */
function runLacksThinking(messages: readonly Message[]): boolean {
  const replies = messages.filter((message) => message.role === "assistant");
  const start = replies.findLastIndex(({ parts }) => !parts.some(({ type }) => type === "tool-call")) + 1;
  return replies[start] !== undefined && replies[start].parts[0]?.type !== "reasoning";
}

type Thinking = Pick<AnthropicLanguageModelOptions, "thinking" | "effort">;

function thinking(model: string, { reasoning, messages }: Attempt): Thinking {
  if (reasoning === "default") return {};
  if (reasoning === "off") return ALWAYS_THINKS.test(model) ? { effort: "low" } : { thinking: { type: "disabled" } };
  if (TAKES_EFFORT.test(model)) return { thinking: { type: "adaptive", display: "summarized" }, effort: reasoning };
  return runLacksThinking(messages) ? {} : { thinking: { type: "enabled", budgetTokens: THINKING_BUDGETS[reasoning] } };
}

export function createAdapter(endpoint: Endpoint): Adapter {
  const model = createAnthropic(sdkSettings(endpoint)).messages(endpoint.model);
  // Thinking by effort comes out of the same allowance. The SDK lowers it for models that allow less.
  const allowance = TAKES_EFFORT.test(endpoint.model) ? 2 * MAX_REPLY_TOKENS : MAX_REPLY_TOKENS;
  return (attempt) =>
    streamReply(
      model,
      {
        prompt: sdkPrompt(attempt, attempt.refusedFields.has("cache_control") ? undefined : CACHE_MARK),
        tools: attempt.tools.map(({ parameters, ...tool }) => ({ type: "function", ...tool, inputSchema: parameters })),
        maxOutputTokens: Math.min(allowance, Math.floor(attempt.contextWindow / 4)),
        providerOptions: {
          anthropic: {
            ...thinking(endpoint.model, attempt),
            toolStreaming: !attempt.refusedFields.has("eager_input_streaming"),
          },
        },
      },
      attempt,
    );
}
