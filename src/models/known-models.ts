// What is known of hosted models without asking their provider.
import type { Price } from "./prices.ts";

const CONTEXT_WINDOWS: readonly [RegExp, number][] = [
  [/claude/, 200_000],
  [/gemini/, 1_048_576],
  [/gpt-4\.1/, 1_047_576],
  [/gpt-5.*chat/, 128_000],
  // Beyond this they either refuse the input or double its price.
  [/gpt-([5-9])/, 272_000],
  [/(^|\/)o[134]\b/, 200_000],
];
const USUAL_CONTEXT_WINDOW = 128_000;

export function knownContextWindow(model: string): number {
  return CONTEXT_WINDOWS.find(([pattern]) => pattern.test(model))?.[1] ?? USUAL_CONTEXT_WINDOW;
}

const priced = (input: number, output: number, cacheRead = input / 10): Price => ({
  input,
  output,
  cacheRead,
  cacheWrite: input * 1.25,
});

/** Standard rates. Models whose rate rises within the context that we use, or is a promotion, are left out. */
const LIST_PRICES = new Map<string, Price>([
  ["claude-fable-5-1", priced(10, 50, 0.25)],
  ["claude-fable-5", priced(10, 50)],
  ["claude-opus-5-5", priced(4, 20, 0.2)],
  ["claude-opus-5", priced(5, 25)],
  ["claude-opus-4-8", priced(5, 25)],
  ["claude-opus-4-7", priced(5, 25)],
  ["claude-opus-4-6", priced(5, 25)],
  ["claude-opus-4-5", priced(5, 25)],
  ["claude-sonnet-5", priced(2, 10)],
  ["claude-sonnet-4-6", priced(3, 15)],
  ["claude-sonnet-4-5", priced(3, 15)],
  ["claude-haiku-4-5", priced(1, 5)],
  ["gpt-6-astra", priced(10, 50)],
  ["gpt-6-sol", priced(2, 10)],
  ["gpt-6-luna", priced(0.1, 0.5)],
  ["gpt-5.6-terra", priced(2, 12)],
  ["gpt-5.6-luna", priced(0.2, 1.2)],
  ["gpt-5.5", priced(5, 30)],
  ["gpt-5.4", priced(2.5, 15)],
  ["gpt-5.4-mini", priced(0.75, 4.5)],
]);

/** By exact name, apart from a date: a guess at a newer model's price would be a wrong figure. */
export function listPrice(model: string): Price | undefined {
  return LIST_PRICES.get(model.replace(/-\d{4}-?\d\d-?\d\d$/, ""));
}
