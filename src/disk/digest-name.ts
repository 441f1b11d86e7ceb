import { createHash } from "node:crypto";

/** A short file name that stands for `text`. Stored folders are found by it, so it must not change. */
export const digestName = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);
