import type { Image, Message } from "../protocol/messages.ts";

/** In base64, as sent. It leaves room for the text where a provider takes 20 MB a request. */
export const MAX_REQUEST_IMAGE_BYTES = 16 * 1024 * 1024;
export const MAX_REQUEST_IMAGES = 100;

export const imagesOf = (message: Message): Image[] => (message.role !== "assistant" && message.images) || [];
export const lengthOf = (image: Image): number => image.base64Length ?? image.data.length;

/**
 * How many of the oldest images a request leaves out. Leaving one out voids the provider's cache from there on, so
 * those that the model has seen go down to half the budget at once, and the next requests begin alike.
 */
export function imagesOverBudget(messages: readonly Message[]): number {
  const lengths: number[] = [];
  let [dropped, seen, bytes] = [0, 0, 0];
  const exceeds = (share: number): boolean =>
    bytes > MAX_REQUEST_IMAGE_BYTES * share || lengths.length - dropped > MAX_REQUEST_IMAGES * share;
  for (const message of messages) {
    if (message.role === "assistant") seen = lengths.length;
    for (const length of imagesOf(message).map(lengthOf)) {
      lengths.push(length);
      bytes += length;
    }
    if (exceeds(1)) while (exceeds(dropped < seen ? 0.5 : 1)) bytes -= lengths[dropped++] ?? 0;
  }
  return dropped;
}
