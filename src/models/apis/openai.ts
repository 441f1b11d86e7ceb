// OpenAI's Responses API. Nothing is stored on their side: reasoning travels in the history, encrypted.
import { createOpenAI, type OpenAILanguageModelResponsesOptions } from "@ai-sdk/openai";
import type { Adapter, Attempt, Endpoint } from "../adapter.ts";
import { sdkPrompt, sdkSettings, sdkTool, streamReply } from "./sdk.ts";

const MAX_CACHE_KEY_LENGTH = 64;

/** The lowest and the highest effort have changed with each generation. */
function effort(model: string, level: Attempt["reasoning"]): string | undefined {
  const version = Number(/^gpt-(\d+(\.\d+)?)/.exec(model)?.[1] ?? 0);
  if (level === "off") return version === 5 ? "minimal" : version > 5 && version < 6 ? "none" : "low";
  if (level === "max") return version >= 6 ? "max" : version >= 5.2 ? "xhigh" : "high";
  return level === "default" ? undefined : level;
}

export function createAdapter(endpoint: Endpoint): Adapter {
  const model = createOpenAI(sdkSettings(endpoint)).responses(endpoint.model);
  return (attempt) => {
    const reasoningEffort = effort(endpoint.model, attempt.reasoning);
    const openai = {
      store: false,
      promptCacheKey: attempt.refusedFields.has("prompt_cache_key")
        ? undefined
        : attempt.cacheKey.slice(0, MAX_CACHE_KEY_LENGTH),
      reasoningEffort,
      reasoningSummary: reasoningEffort && attempt.reasoning !== "off" ? "auto" : undefined,
    } satisfies OpenAILanguageModelResponsesOptions;
    // This API is strict unless told otherwise, and would then make every optional argument required.
    const tools = attempt.tools.map((tool) => ({ ...sdkTool(tool), strict: false }));
    return streamReply(model, { prompt: sdkPrompt(attempt), tools, providerOptions: { openai } }, attempt);
  };
}
