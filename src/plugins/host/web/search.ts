// `webSearch`, through the endpoint that the user set. The plugin sees neither its address nor its key.
import * as z from "zod";
import { messageOf, OutriggerError } from "../../../base/errors.ts";
import { setting } from "../../../protocol/settings.ts";
import { validate } from "../../../protocol/validate.ts";
import type { ResultOf } from "../../protocol/methods.ts";
import type { PluginEnvironment } from "../environment.ts";
import { htmlToText } from "./html-text.ts";

const address = z.url({ protocol: /^https?$/ });
const endpointSchema = z.discriminatedUnion("engine", [
  z.object({ engine: z.literal("searxng"), url: address }),
  z.object({
    engine: z.literal("brave"),
    url: address.default("https://api.search.brave.com/res/v1/web/search"),
    apiKeyEnv: z.string().default("BRAVE_API_KEY"),
  }),
]);
// The editor gives an object setting that nobody has set as `{}`.
const unlessEmpty = (value: unknown): unknown => (value && Object.keys(value).length > 0 ? value : undefined);
const endpointSetting = setting("plugins.webSearch", z.preprocess(unlessEmpty, endpointSchema.optional()));

const text = z.string().catch("");
const hits = z.array(
  z.object({ title: text, url: text, content: text, description: text, publishedDate: text, page_age: text }),
);
const answerSchema = z.object({ results: hits.optional(), web: z.object({ results: hits }).optional() });

function requestFor(endpoint: z.infer<typeof endpointSchema>, env: NodeJS.ProcessEnv, query: string, count: number) {
  const url = new URL(endpoint.url);
  const headers: Record<string, string> = { accept: "application/json" };
  url.searchParams.set("q", query);
  if (endpoint.engine === "searxng") {
    url.pathname = url.pathname.replace(/(\/search)?\/?$/, "/search");
    url.searchParams.set("format", "json");
    return { url, headers };
  }
  const key = env[endpoint.apiKeyEnv]?.trim();
  if (!key || !/^[!-~]+$/.test(key)) {
    throw new OutriggerError("no-search", `Brave Search needs a key. Start the editor with ${endpoint.apiKeyEnv} set.`);
  }
  url.searchParams.set("count", String(Math.min(count, 20)));
  return { url, headers: { ...headers, "x-subscription-token": key } };
}

export async function searchWeb(
  { settings, env }: PluginEnvironment,
  query: string,
  count: number,
  signal: AbortSignal,
): Promise<ResultOf<"capabilities.webSearch">> {
  const endpoint = endpointSetting(settings);
  if (!endpoint) {
    const fix = "Name a SearXNG or Brave endpoint in the setting outrigger.plugins.webSearch.";
    throw new OutriggerError("no-search", `No web search is set up. ${fix}`);
  }
  const { url, headers } = requestFor(endpoint, env, query, count);
  let answer: unknown;
  try {
    // A redirect would take the key along.
    const response = await fetch(url, { headers, signal, redirect: "error" });
    const hint = endpoint.engine === "searxng" && response.status === 403 ? ", as it does when JSON output is off" : "";
    if (!response.ok) throw new Error(`it answered ${response.status}${hint}`);
    answer = await response.json();
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error);
    throw new OutriggerError(
      "search-failed",
      `The search endpoint failed: ${cause}. Check outrigger.plugins.webSearch.`,
    );
  }
  const { results, web } = validate(answerSchema, answer, "The search endpoint gave a wrong answer", "search-failed");
  return (results ?? web?.results ?? []).slice(0, count).map((hit) => {
    const snippet = hit.content || htmlToText(hit.description, url.origin).content;
    const siteName = URL.canParse(hit.url) ? new URL(hit.url).hostname : "";
    const date = hit.publishedDate || hit.page_age;
    return {
      title: hit.title,
      url: hit.url,
      snippet,
      summary: snippet,
      content: snippet,
      siteName,
      date,
      authority: "",
    };
  });
}
