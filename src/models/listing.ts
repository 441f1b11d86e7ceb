// Asks a provider which models it has, and how much context they take.
import * as z from "zod";
import { parseJson } from "../base/json.ts";
import { anthropicHeaders, bearer, type Endpoint } from "./adapter.ts";
import { ProviderFailure } from "./failure.ts";
import { textOf } from "./http.ts";
import { knownContextWindow } from "./known-models.ts";
import type { Api } from "./providers.ts";

export interface ListedModel {
  /** Without the provider id. */
  id: string;
  name?: string;
  contextWindow?: number;
}

type Server = Omit<Endpoint, "model">;

/** Ollama sets memory aside for the whole context, so a model's full size would not fit most machines. */
const OLLAMA_CONTEXT = 32_768;
const PROBE_TIMEOUT_MS = 3000;
const NOT_FOR_CHAT = /embed|whisper|tts|dall-e|moderation|transcribe|realtime|audio|image|sora|davinci|babbage/;

const size = z.number().positive().optional().catch(undefined);
const text = z.string().optional().catch(undefined);
const entry = z.object({
  id: text,
  name: text,
  display_name: text,
  displayName: text,
  created: size,
  supportedGenerationMethods: z.array(z.string()).optional(),
  // Each kind of server has a name of its own for the context size.
  max_input_tokens: size,
  inputTokenLimit: size,
  max_model_len: size,
  context_length: size,
  context_window: size,
  max_context_length: size,
  meta: z.object({ n_ctx: size }).optional().catch(undefined),
});
const entries = z.array(entry);
const listing = z.union([
  z.object({ data: entries }).transform(({ data }) => data),
  z.object({ models: entries }).transform(({ models }) => models),
  entries,
]);

function listRequest(api: Api, { baseUrl, key }: Server): { url: string; headers: Record<string, string> } {
  if (api === "anthropic") return { url: `${baseUrl}/models?limit=1000`, headers: anthropicHeaders(key) };
  if (api === "gemini")
    return { url: `${baseUrl}/models?pageSize=1000`, headers: key ? { "x-goog-api-key": key } : {} };
  // OpenRouter's plain list is public, and would pass any key.
  if (key && new URL(baseUrl).hostname === "openrouter.ai")
    return { url: `${baseUrl}/models/user`, headers: bearer(key) };
  return { url: `${baseUrl}/${api === "ollama" ? "api/tags" : "models"}`, headers: bearer(key) };
}

/** Newest first, where the server tells. */
export async function listModels(api: Api, server: Server, signal?: AbortSignal): Promise<ListedModel[]> {
  const { body } = await server.send({ ...listRequest(api, server), signal });
  const parsed = listing.safeParse(parseJson(await textOf(body)));
  if (!parsed.success) throw new ProviderFailure("provider", "its answer is not a list of models", { status: 200 });
  return parsed.data
    .filter((model) => model.supportedGenerationMethods?.includes("generateContent") ?? true)
    .sort((a, b) => (b.created ?? 0) - (a.created ?? 0))
    .map((model) => ({
      id: model.id ?? model.name?.replace(/^models\//, "") ?? "",
      name: model.display_name ?? model.displayName ?? (model.id && model.name),
      contextWindow:
        model.max_input_tokens ??
        model.inputTokenLimit ??
        model.max_model_len ??
        model.context_length ??
        model.context_window ??
        model.max_context_length ??
        model.meta?.n_ctx,
    }))
    .filter(({ id }) => id && !((api === "openai" || api === "gemini") && NOT_FOR_CHAT.test(id)));
}

const ollamaDetails = z.object({ model_info: z.record(z.string(), z.unknown()) });

async function askContextWindow(api: Api, endpoint: Endpoint): Promise<number | undefined> {
  const { baseUrl, key, model, send } = endpoint;
  const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  if (api === "ollama") {
    const { body } = await send({
      url: `${baseUrl}/api/show`,
      headers: bearer(key),
      body: JSON.stringify({ model }),
      signal,
    });
    const info = ollamaDetails.parse(parseJson(await textOf(body))).model_info;
    return size.parse(info[`${info["general.architecture"]}.context_length`]);
  }
  const models = await listModels(api, endpoint, signal);
  // A server with one model answers to any name.
  return (models.length === 1 ? models[0] : models.find(({ id }) => id === model))?.contextWindow;
}

export async function findContextWindow(api: Api, endpoint: Endpoint): Promise<number> {
  // A guess is corrected by the first overflow error.
  const told = await askContextWindow(api, endpoint).catch(() => undefined);
  if (api === "ollama") return Math.min(told ?? OLLAMA_CONTEXT, OLLAMA_CONTEXT);
  return told ?? knownContextWindow(endpoint.model);
}
