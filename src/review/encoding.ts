// A file's bytes as text, and back to the same bytes.
import { isUtf8 } from "node:buffer";
import { OutriggerError } from "../base/errors.ts";

export interface Encoding {
  name: string;
  /** The bytes did not say how they are encoded, so characters outside ASCII may be misread. */
  uncertain?: boolean;
  /** Rejects with code `encoding` for text that the file cannot hold. */
  encode(text: string): Buffer | Promise<Buffer>;
}

export interface Decoded {
  /** Without a byte order mark. */
  text: string;
  encoding: Encoding;
}

export const UTF8: Encoding = { name: "UTF-8", encode: (text) => Buffer.from(text) };
const UTF8_BOM: Encoding = { name: "UTF-8", encode: (text) => Buffer.from(`\uFEFF${text}`) };
const UTF16_LE: Encoding = { name: "UTF-16", encode: (text) => Buffer.from(`\uFEFF${text}`, "utf16le") };
const UTF16_BE: Encoding = { name: "UTF-16", encode: (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16() };

/** Git looks as far for the zero byte that marks a binary file. */
const SNIFF_LENGTH = 8000;

/** `undefined` for a binary file. */
export function decode(bytes: Buffer): Decoded | undefined {
  const decoded = decodeAny(bytes);
  return decoded.text.slice(0, SNIFF_LENGTH).includes("\0") ? undefined : decoded;
}

function decodeAny(bytes: Buffer): Decoded {
  const mark = bytes.toString("hex", 0, 3);
  if (bytes.length % 2 === 0) {
    if (mark.startsWith("fffe")) return { text: bytes.toString("utf16le", 2), encoding: UTF16_LE };
    if (mark.startsWith("feff"))
      return { text: Buffer.from(bytes).swap16().toString("utf16le", 2), encoding: UTF16_BE };
  }
  if (!isUtf8(bytes)) return byteForByte(bytes);
  return mark === "efbbbf"
    ? { text: bytes.toString("utf8", 3), encoding: UTF8_BOM }
    : { text: bytes.toString(), encoding: UTF8 };
}

export function cannotHold(name: string, char: string): OutriggerError {
  return new OutriggerError(
    "encoding",
    `The file is not UTF-8, and "${char}" cannot be written in its encoding (${name}). Nothing was changed. Use ASCII or an escape, or ask the user to convert the file or to set files.encoding.`,
  );
}

/** One character for each byte, so that whatever the real encoding is, the bytes that are not edited survive. */
function byteForByte(bytes: Buffer): Decoded {
  const text = bytes.toString("latin1");
  const encode = (changed: string): Buffer => {
    // Runs of high bytes belong to another script or to damaged UTF-8, where a new Latin-1 byte would be garbage.
    const known = /[\x80-\xff]{3}|[\xc2-\xdf][\x80-\xbf]/.test(text) ? new Set(text.match(/[\x80-\xff]/g)) : undefined;
    const alien = changed.match(/[^\0-\x7f]/gu)?.find((char) => char > "\xff" || (known && !known.has(char)));
    if (alien) throw cannotHold(known ? "unknown" : "Latin-1", alien);
    return Buffer.from(changed, "latin1");
  };
  return { text, encoding: { name: "Latin-1", uncertain: true, encode } };
}
