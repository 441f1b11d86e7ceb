import type { Adapter, Endpoint } from "./adapter.ts";
import { createModel } from "./create-model.ts";
import { knownContextWindow, listPrice } from "./known-models.ts";
import { findContextWindow } from "./listing.ts";
import type { Model } from "./model.ts";
import type { Price } from "./prices.ts";
import type { Api, Provider } from "./providers.ts";

/** Each is loaded on first use. */
const ADAPTERS: Record<Api, () => Promise<{ createAdapter(endpoint: Endpoint): Adapter }>> = {
  anthropic: () => import("./apis/anthropic.ts"),
  openai: () => import("./apis/openai.ts"),
  "openai-compatible": () => import("./apis/chat-completions.ts"),
  gemini: () => import("./apis/gemini.ts"),
  ollama: () => import("./apis/ollama.ts"),
};

export async function connect(provider: Provider, endpoint: Endpoint, setPrice: Price | undefined): Promise<Model> {
  const { id, api, name, baseUrl, official } = provider;
  const { model, key } = endpoint;
  const [{ createAdapter }, contextWindow] = await Promise.all([
    ADAPTERS[api](),
    // OpenAI's list does not tell.
    provider.contextWindow ??
      (official && api === "openai" ? knownContextWindow(model) : findContextWindow(api, endpoint)),
  ]);
  return createModel({
    id: `${id}/${model}`,
    adapter: createAdapter(endpoint),
    server: { name, baseUrl, key },
    contextWindow,
    price: setPrice ?? (official ? listPrice(model) : undefined),
  });
}
