import { expect, onTestFinished } from "vitest";
import { testApp } from "../support/fixture.ts";
import { type Answer, json, startProvider } from "./support.ts";
import { APIS, problemsOf, type Said, WIRES } from "./wire.ts";

export interface Step extends Omit<Said, "calls"> {
  /** `[name, arguments, id?]` */
  calls?: [string, unknown, string?][];
  /** The stream stops right after the first place that has this text. */
  cutAfter?: string;
  /** It then stays open and silent. */
  hang?: boolean;
}

export const MODELS = {
  anthropic: "anthropic/claude-sonnet-4-5",
  openai: "openai/gpt-5.4",
  "openai-compatible": "openai-compatible/qwen3",
  gemini: "gemini/gemini-3-pro",
  ollama: "ollama/qwen3",
};

/** One loopback server that speaks every API, and rejects what the real provider would. */
export async function startStrictProviders() {
  const steps: (Step | Answer)[] = [];
  let count = 0;
  const strict = {
    requests: [] as { api: string; body: any; items: any[] }[],
    problems: [] as string[],
    script: (...more: (Step | Answer)[]) => void steps.push(...more),
    forget: () => void steps.splice(0),
    /** A further rule: what it returns is sent in place of the next step. */
    rule: (_body): Answer | undefined => undefined,
    providers: {},
  };
  const { url } = await startProvider((response, body) => {
    const api = APIS.find((name) => WIRES[name].route.test(response.req.url))!;
    strict.requests.push({ api, body, items: WIRES[api].items(body) });
    const problems = problemsOf(api, body);
    strict.problems.push(...problems.map((problem) => `${api}: ${problem}`));
    if (problems.length > 0) return json(400, { error: { message: "The request is not valid." } })(response, body);
    const step = strict.rule(body) ?? steps.shift() ?? { text: "Done." };
    if (typeof step === "function") return step(response, body);
    const calls = step.calls?.map(([name, args, id = `call_${++count}`]) => ({
      id,
      name,
      args: typeof args === "string" ? args : JSON.stringify(args),
    }));
    const whole = WIRES[api].stream({ signature: `${api}-signature-${++count}`, ...step, calls });
    const sent = step.cutAfter ? whole.slice(0, whole.indexOf(step.cutAfter) + step.cutAfter.length) : whole;
    response.writeHead(200).write(sent);
    if (!step.hang) response.end();
  });
  strict.providers = Object.fromEntries(APIS.map((api) => [api, { api, baseUrl: url, contextWindow: 200_000 }]));
  return strict;
}

/** The whole product on those providers. The test fails if any request was not valid. */
export async function strictApp(api: string, { settings = {}, ...options }: any = {}) {
  const strict = await startStrictProviders();
  const world = await testApp({
    ...options,
    settings: { providers: strict.providers, model: MODELS[api], ...settings },
  });
  onTestFinished(() => expect(strict.problems).toEqual([]));
  return Object.assign(world, { strict, use: (other: string) => world.ports.settings.update("model", MODELS[other]) });
}
