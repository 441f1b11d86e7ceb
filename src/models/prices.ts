import * as z from "zod";
import type { Usage } from "../protocol/messages.ts";
import { setting } from "../protocol/settings.ts";

const dollars = z.number().nonnegative();
const price = z.strictObject({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
});

/** US dollars for a million tokens. Cached tokens without a price of their own cost as much as other input. */
export type Price = z.infer<typeof price>;

/** By `<provider id>/<model id>`. */
export const pricesSetting = setting("prices", z.record(z.string(), price).default({}));

export function costOf(usage: Usage, { input, output, cacheRead = input, cacheWrite = input }: Price): number {
  const { inputTokens, outputTokens, cacheReadTokens: read = 0, cacheWriteTokens: written = 0 } = usage;
  const fresh = Math.max(0, inputTokens - read - written);
  return (fresh * input + read * cacheRead + written * cacheWrite + outputTokens * output) / 1e6;
}
