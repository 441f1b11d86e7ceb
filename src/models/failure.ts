import type { IncomingHttpHeaders } from "node:http";
import { OutriggerError } from "../base/errors.ts";
import { isObject, parseJson } from "../base/json.ts";
import { oneLine } from "../base/text.ts";

export type FailureCode =
  "auth" | "unreachable" | "rate-limit" | "quota" | "overflow" | "cut-off" | "timeout" | "provider";

/** Why one attempt failed, in the provider's or the network's own words. */
export class ProviderFailure extends Error {
  constructor(
    readonly code: FailureCode,
    message: string,
    readonly detail: { status?: number; transient?: boolean; retryAfterMs?: number; body?: string } = {},
  ) {
    super(message);
  }
}

export const cutOff = (): ProviderFailure =>
  new ProviderFailure("cut-off", "the stream ended early", { transient: true });

const MAX_WORDS_LENGTH = 600;

// No provider has a status of its own for an overflow, so only the wording tells.
const OVERFLOW = new RegExp(
  [
    "context[_ ]length[_ ]exceeded|exceed_context_size|model_context_window_exceeded|request_too_large",
    "(prompt|input) (is )?too (long|large)|too many (input )?tokens|reduce the length of the messages",
    "maximum (context|prompt) length|context (size|window|length) (has been |is )?exceed",
    "(exceeds?|exceeded|greater than|longer than|larger than) .{0,40}(context (size|window|length|limit)|token limit)",
    "(input|prompt) token count .{0,40}exceeds",
  ].join("|"),
  "i",
);
const QUOTA = /insufficient[_ ](quota|balance|credits|funds)|credit balance|billing_(error|hard_limit)|PerDay/i;
const RATE_LIMIT = /rate[_ ]limit|too many requests|RESOURCE_EXHAUSTED/i;
const BAD_KEY = /API_KEY_INVALID|invalid_api_key|authentication_error/;
const BAD_REQUEST = /invalid_request|invalid_prompt|INVALID_ARGUMENT/;

/** The message in an error body, wherever this server puts it. */
function wordsOf(body: unknown): string | undefined {
  if (typeof body === "string") return body;
  if (Array.isArray(body)) return wordsOf(body[0]);
  if (!isObject(body)) return undefined;
  return wordsOf(body.error) ?? wordsOf(body.message) ?? (typeof body.detail === "string" ? body.detail : undefined);
}

function retryAfterMs(headers: IncomingHttpHeaders, body: string): number | undefined {
  const after = headers["retry-after"] ?? /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
  const candidates = [Number(headers["retry-after-ms"]), Number(after) * 1000, Date.parse(after ?? "") - Date.now()];
  const ms = candidates.find(Number.isFinite);
  return ms === undefined ? undefined : Math.max(0, ms);
}

/** Sorts an error response. `status` is missing for an error that arrived inside a stream. */
export function failureOf(body: string, status?: number, headers: IncomingHttpHeaders = {}): ProviderFailure {
  const words =
    oneLine(wordsOf(parseJson(body)) ?? body.replace(/<[^<>]*>/g, " "), MAX_WORDS_LENGTH) || "no reason given";
  const failure = (code: FailureCode, transient = false): ProviderFailure =>
    new ProviderFailure(code, words, { status, transient, body, retryAfterMs: retryAfterMs(headers, body) });
  if (status === 402 || QUOTA.test(body)) return failure("quota");
  // A request above the allowance of a whole minute passes only when it is shorter.
  if (status === 429) return /^request too large/i.test(words) ? failure("overflow") : failure("rate-limit", true);
  if (status === 413 || OVERFLOW.test(body)) return failure("overflow");
  if (status === 401 || status === 403 || BAD_KEY.test(body)) return failure("auth");
  const advice = headers["x-should-retry"];
  if (advice) return failure("provider", advice === "true");
  if (status !== undefined) return failure("provider", status === 408 || status === 409 || status >= 500);
  return RATE_LIMIT.test(body) ? failure("rate-limit", true) : failure("provider", !BAD_REQUEST.test(body));
}

/** The context size that an overflow error names, if it names one. */
export function contextSizeIn(failure: ProviderFailure): number | undefined {
  const named =
    /"n_ctx":\s*(\d+)|maximum (?:context|prompt) length is (\d+)|context size \((\d+)|> (\d+) maximum|tokens allowed \((\d+)/;
  return (
    Number(
      named
        .exec(failure.detail.body ?? "")
        ?.slice(1)
        .find(Boolean),
    ) || undefined
  );
}

/** Who failed, for messages. */
export interface FailedServer {
  name: string;
  baseUrl?: string;
  /** Servers like to quote a wrong key, and messages are stored. */
  key?: string;
}

/** What happened, without the fix. */
export function describe(failure: ProviderFailure, { name, baseUrl, key }: FailedServer): string {
  const { status, retryAfterMs: waitMs } = failure.detail;
  const said = key && key.length >= 8 ? failure.message.replaceAll(key, "[key]") : failure.message;
  const words = said.replace(/\.$/, "");
  const wait = waitMs ? ` and asks for a wait of ${Math.ceil(waitMs / 1000)} s` : "";
  return {
    auth: `${name} refused ${key ? "the key" : "access"}: ${words}.`,
    unreachable: `${name} cannot be reached at ${baseUrl}: ${words}.`,
    "rate-limit": `${name} is limiting requests${wait}: ${words}.`,
    quota: `${name} reports that the quota or credit is used up: ${words}.`,
    overflow: `The chat is too long for this model of ${name}: ${words}.`,
    "cut-off": `The reply from ${name} was cut off: ${words}.`,
    timeout: `${name} timed out: ${words}.`,
    provider: `${name} answered with an error${status ? ` (HTTP ${status})` : ""}: ${words}.`,
  }[failure.code];
}

const FIXES: Record<FailureCode, string> = {
  auth: 'Enter a valid key with "Outrigger: Set Up Model".',
  unreachable: "Check that the server is running, its baseUrl in outrigger.providers, and your network or proxy.",
  "rate-limit": "Try again later, or pick another model.",
  quota: "Check your plan with the provider, or pick another model.",
  overflow: "Compact the chat, start a new one, or pick a model with a larger context.",
  "cut-off": "No tool was run. Try again.",
  timeout: "Try again, or raise outrigger.modelTimeoutSec for a slow model.",
  provider: "Try again, or pick another model.",
};

export function explain(failure: ProviderFailure, server: FailedServer): OutriggerError {
  const wrongPlace =
    failure.code === "provider" && [200, 301, 302, 307, 308, 404, 405].includes(failure.detail.status ?? 0);
  const fix = wrongPlace
    ? "Check the model's name, and the baseUrl in outrigger.providers (most end in /v1)."
    : FIXES[failure.code];
  return new OutriggerError(failure.code, `${describe(failure, server)} ${fix}`);
}
