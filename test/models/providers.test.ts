import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { normalBaseUrl } from "../../src/models/providers.ts";
import { root } from "../support/paths.ts";
import { json, modelsWith, startProvider } from "./support.ts";
import { WIRES } from "./wire.ts";

const KEY = "sk-test-0123456789abcdef";
const entry = (api: string, baseUrl: string, more = {}) => ({ api, baseUrl, contextWindow: 9000, ...more });

describe("keys", () => {
  it.each([
    ["anthropic", "x-api-key", KEY],
    ["gemini", "x-goog-api-key", KEY],
    ["openai", "authorization", `Bearer ${KEY}`],
  ])("go from the environment to %s in %s, without what pasting added", async (api, header, value) => {
    const { url, requests } = await startProvider((response) => response.end(WIRES[api].stream({ text: "Hi" })));
    await modelsWith({ providers: { p: entry(api, url, { apiKeyEnv: "MY_KEY" }) } }, { MY_KEY: ` "${KEY}"\r\n` }).ask(
      "p/m",
    );
    expect(requests[0].headers[header]).toBe(value);
  });

  it("are found in a service's usual variable for its own address only", async () => {
    const providers = { openai: entry("openai", "http://localhost:1") };
    const { models } = modelsWith({ providers }, { OPENAI_API_KEY: KEY, GOOGLE_API_KEY: KEY });
    const found = (await models.providers()).filter(({ key }) => key);
    expect(found).toMatchObject([{ id: "gemini", key: { variable: "GOOGLE_API_KEY", masked: "…cdef" } }]);
  });

  it("open from version 1, and do not follow a provider to another address", async () => {
    const { models, secrets, settings } = modelsWith({ providers: { p: entry("openai", "http://localhost:1") } });
    secrets.set("provider-key.p", readFileSync(join(root, "test/fixtures/provider-key/v1/secret.json"), "utf8"));
    expect((await models.providers()).at(-1).key).toEqual({ source: "stored", masked: "…cdef" });
    await settings.update("providers", { p: entry("openai", "http://localhost:2") });
    expect((await models.providers()).at(-1).key).toBeUndefined();
  });

  it("are not quoted in an error", async () => {
    const { url } = await startProvider(json(401, { error: { message: `Incorrect API key: ${KEY}` } }));
    const { models, ask } = modelsWith({ providers: { p: entry("openai", url) } });
    await models.storeKey("p", KEY);
    await expect(ask("p/m")).rejects.toThrow("p refused the key: Incorrect API key: [key]. Enter a valid key with");
  });
});

it.each([
  ["", {}, "No model is set up yet"],
  ["gpt-5", {}, "not of the form <provider>/<model>"],
  ["antropic/x", {}, 'no model provider "antropic", only anthropic,'],
  ["anthropic/x", {}, "start the editor with ANTHROPIC_API_KEY set"],
  ["p/x", { p: { api: "openai-compatible" } }, "needs a baseUrl"],
  ["p/x", { p: { api: "openai", apiKeyEnv: KEY } }, "the name of an environment variable, not a key"],
  ["vscode/x", {}, 'The editor offers no model "x"'],
])("names the fix for the model %j with the providers %j", async (id, providers, message) => {
  await expect(modelsWith({ providers }).models.resolve(id)).rejects.toThrow(message);
});

it.each([
  ["openai-compatible", "http://localhost:8080", "/v1"],
  ["openai-compatible", "http://localhost:8080/api/v2/chat/completions/", "/api/v2"],
  ["anthropic", "http://localhost:8080/anthropic", "/anthropic/v1"],
  ["ollama", "http://localhost:8080/v1/", ""],
])("takes the %s address %s", (api, given, path) => {
  expect(normalBaseUrl(api as never, given)).toBe(`http://localhost:8080${path}`);
});

it.each([
  ["anthropic", { data: [{ id: "m", display_name: "M", max_input_tokens: 5000 }] }, { name: "M", contextWindow: 5000 }],
  ["openai", { data: [{ id: "text-embedding-3" }, { id: "m" }] }, {}],
  ["openai-compatible", { data: [{ id: "m", max_model_len: 5000, created: null }] }, { contextWindow: 5000 }],
  [
    "gemini",
    {
      models: [
        { name: "models/m", inputTokenLimit: 5000 },
        { name: "models/aqa", supportedGenerationMethods: [] },
      ],
    },
    { contextWindow: 5000 },
  ],
  ["ollama", { models: [{ name: "m" }] }, {}],
])("lists the chat models of %s", async (api, listing, facts) => {
  const { url } = await startProvider(json(200, listing));
  expect(await modelsWith({ providers: { p: entry(api, url) } }).models.fetchModels("p")).toEqual([
    { id: "m", ...facts },
  ]);
});

it("prices a reply by the setting, cached tokens apart", async () => {
  const { url } = await startProvider((response) => response.end(WIRES.anthropic.stream({ text: "Hi" })));
  const prices = { "p/m": { input: 10, output: 100, cacheRead: 1 } };
  const { usage } = await modelsWith({ providers: { p: entry("anthropic", url) }, prices }).ask("p/m");
  expect(usage.cost).toBeCloseTo((10 * 10 + 90 * 1 + 5 * 100) / 1e6, 10);
});

it.each([
  [json(200, { data: [{ id: "m" }] }), true, "p/m: the provider answers; context of 9000 tokens."],
  [json(200, { data: [{ id: "other" }] }), true, 'It does not list "m"'],
  [
    (response, body) =>
      body ? response.end(WIRES["openai-compatible"].stream({ text: "OK" })) : response.writeHead(404).end(),
    true,
    "the provider answers",
  ],
  [json(404, { error: "No route" }), false, "No route. Check the model's name, and the baseUrl"],
  [json(401, { error: "Bad token" }), false, "refused access: Bad token"],
  [(response) => response.destroy(), false, "cannot be reached at http://127.0.0.1"],
])("has the Doctor test the connection (%#)", async (answer, ok, detail) => {
  const { url } = await startProvider(answer);
  const { models } = modelsWith({ model: "p/m", providers: { p: entry("openai-compatible", url) } });
  expect(await models.doctor()).toEqual([{ check: "model", ok, detail: expect.stringContaining(detail) }]);
});
