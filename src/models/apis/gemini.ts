import { createGoogleGenerativeAI, type GoogleLanguageModelOptions } from "@ai-sdk/google";
import type { Adapter, Attempt, Endpoint } from "../adapter.ts";
import type { Send } from "../http.ts";
import { sdkPrompt, sdkSettings, streamReply } from "./sdk.ts";

const THINKS = /gemini-(2\.5|[3-9])/;
const BUDGETS = { off: 0, low: 2048, medium: 8192, high: 16_384, max: 24_576 };

/** Version 2 takes a budget and later ones a level. Pro models cannot stop thinking. */
function thinking(model: string, level: Attempt["reasoning"]): GoogleLanguageModelOptions["thinkingConfig"] {
  if (level === "default") return THINKS.test(model) ? { includeThoughts: true } : undefined;
  const pro = model.includes("pro");
  const includeThoughts = level !== "off";
  if (model.includes("gemini-2")) return { includeThoughts, thinkingBudget: Math.max(BUDGETS[level], pro ? 128 : 0) };
  return {
    includeThoughts,
    thinkingLevel: level === "off" ? (pro ? "low" : "minimal") : level === "max" ? "high" : level,
  };
}

export function createAdapter(endpoint: Endpoint): Adapter {
  return (attempt) => {
    // The SDK would convert each schema to Gemini's older, narrower dialect, and fail on some. This field takes them whole.
    const functionDeclarations = attempt.tools.map(({ parameters, ...tool }) => ({
      ...tool,
      parametersJsonSchema: parameters,
    }));
    const tools = functionDeclarations.length > 0 ? `"tools":${JSON.stringify([{ functionDeclarations }])},` : "";
    const send: Send = (request) => endpoint.send({ ...request, body: `{${tools}${request.body?.slice(1)}` });
    const model = createGoogleGenerativeAI(sdkSettings({ ...endpoint, send })).languageModel(endpoint.model);
    const google = { thinkingConfig: thinking(endpoint.model, attempt.reasoning) };
    return streamReply(model, { prompt: sdkPrompt(attempt), providerOptions: { google } }, attempt);
  };
}
