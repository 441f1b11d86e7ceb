// What is known of hosted models without asking their provider.
import type { Price } from "./prices.ts";

const CONTEXT_WINDOWS: readonly [RegExp, number][] = [
  [/claude/, 200_000],
  [/gemini/, 1_048_576],
  [/gpt-4\.1/, 1_047_576],
  [/gpt-5.*chat/, 128_000],
  // The rest of their 400,000 tokens is kept for the reply.
  [/gpt-([5-9])/, 272_000],
  [/(^|\/)o[134]\b/, 200_000],
];
const USUAL_CONTEXT_WINDOW = 128_000;

export function knownContextWindow(model: string): number {
  return CONTEXT_WINDOWS.find(([pattern]) => pattern.test(model))?.[1] ?? USUAL_CONTEXT_WINDOW;
}

const claude = (input: number): Price => ({
  input,
  output: input * 5,
  cacheRead: input / 10,
  cacheWrite: input * 1.25,
});

const LIST_PRICES = new Map<string, Price>([
  ["claude-haiku-4-5", claude(1)],
  ["claude-sonnet-4-5", claude(3)],
]);

/** By exact name, apart from a date: a guess at a newer model's price would be a wrong figure. */
export function listPrice(model: string): Price | undefined {
  return LIST_PRICES.get(model.replace(/-\d{4}-?\d\d-?\d\d$/, ""));
}
