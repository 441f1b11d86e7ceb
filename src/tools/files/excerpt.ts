// How a file is shown to a model.
import { head } from "../../base/text.ts";
import type { Image } from "../../protocol/messages.ts";
import type { Decoded } from "../../review/encoding.ts";
import { lineCount, toLf } from "../../review/line-endings.ts";

export const MAX_LINES = 2000;
/** About 12,000 tokens. */
const MAX_CHARS = 50_000;
/** Longer lines are minified code or data. */
const MAX_LINE_CHARS = 2000;
/** Just under 5 MB in base64, the smallest limit among the providers. */
const MAX_IMAGE_BYTES = 3_750_000;

export function numbered(number: number, line: string, max = MAX_LINE_CHARS): string {
  const cut = line.length > max ? `… [${line.length - max} more characters in this line]` : "";
  return `${number}\t${head(line, max)}${cut}`;
}

/** Numbered lines from `offset` (1 is the first), then how to go on if there are more. */
export function excerpt({ text: original, encoding }: Decoded, offset = 1, limit = MAX_LINES): string {
  const text = toLf(original);
  const total = lineCount(text);
  if (total === 0) return "[The file is empty.]";
  const first = offset < 0 ? Math.max(1, total + offset + 1) : Math.max(1, offset);
  if (first > total) return `[The file has only ${total} lines.]`;
  let start = 0;
  for (let line = 1; line < first; line++) start = text.indexOf("\n", start) + 1;

  const lines: string[] = [];
  let size = 0;
  while (lines.length < Math.min(limit, MAX_LINES) && start < text.length) {
    const newline = text.indexOf("\n", start);
    const end = newline === -1 ? text.length : newline;
    const line = numbered(first + lines.length, text.slice(start, end), limit === 1 ? MAX_CHARS : MAX_LINE_CHARS);
    size += line.length;
    if (size > MAX_CHARS && lines.length > 0) break;
    lines.push(line);
    start = end + 1;
  }
  const last = first + lines.length - 1;
  if (last < total) lines.push(`[Lines ${first}-${last} of ${total}. Read on with offset ${last + 1}.]`);
  if (encoding.uncertain) {
    lines.push(
      "[The file is not UTF-8. It is shown as Latin-1, so characters outside ASCII may look wrong; edits keep them.]",
    );
  }
  return lines.join("\n");
}

const IMAGE_SIGNATURES: readonly [RegExp, string][] = [
  [/^89504e470d0a1a0a/, "image/png"],
  [/^ffd8ff/, "image/jpeg"],
  [/^474946383[79]61/, "image/gif"],
  [/^52494646.{8}57454250/, "image/webp"],
];

function imageTypeOf(bytes: Buffer): string | undefined {
  const start = bytes.toString("hex", 0, 12);
  return IMAGE_SIGNATURES.find(([signature]) => signature.test(start))?.[1];
}

/** The picture, if the bytes are one that a model can take. */
export function asImage(bytes: Buffer): Image | undefined {
  const mediaType = imageTypeOf(bytes);
  return mediaType && bytes.length <= MAX_IMAGE_BYTES ? { mediaType, data: bytes.toString("base64") } : undefined;
}

export function binaryNote(name: string, bytes: Buffer): string {
  if (bytes.length > MAX_IMAGE_BYTES && imageTypeOf(bytes)) {
    return `${name} is an image of ${bytes.length} bytes, over the limit of ${MAX_IMAGE_BYTES / 1e6} MB. Scale it down.`;
  }
  const utf16 = /^(([^0].|.[^0])00){4}|^(00([^0].|.[^0])){4}/.test(bytes.toString("hex", 0, 8));
  const hint = utf16 ? " It may be UTF-16 without a byte order mark, which must be converted first." : "";
  return `${name} is a binary file of ${bytes.length} bytes, not text.${hint}`;
}
