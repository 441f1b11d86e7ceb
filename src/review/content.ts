// A file as numbered lines of bytes. Whatever the encoding, a line that nobody changes keeps its bytes.
import { pace } from "./pace.ts";

/** `null` is no file. A link's bytes are its target. */
export type Version = { kind: "file" | "link"; mode: number; bytes: Buffer } | null;

export const SHAPES = ["none", "link", "binary", "text", "utf16le", "utf16be"] as const;

export interface Form {
  shape: (typeof SHAPES)[number];
  /** A UTF-8 byte order mark. */
  bom: boolean;
  mode: number;
}

export interface Content extends Form {
  /** Without a byte order mark, and UTF-16 as UTF-8. A link or a binary file is one line. */
  body: Buffer;
  /** Where each line starts, and where the last one ends. */
  starts: Uint32Array;
}

export const NEWLINE = 0x0a;
export const RETURN = 0x0d;
const BOM = Buffer.from("\uFEFF");
/** Git looks as far for the zero byte that marks a binary file. */
const SNIFF_LENGTH = 8000;
const SCAN_SLICE = 1 << 18;

export const hasLines = ({ shape }: Form): boolean => shape !== "none" && shape !== "link" && shape !== "binary";
export const lineTotal = ({ starts }: Content): number => starts.length - 1;
export const linesOf = ({ body, starts }: Content, from: number, count: number): Buffer =>
  body.subarray(starts[from], starts[from + count]);

export function sameVersion(a: Version, b: Version): boolean {
  if (!a || !b) return a === b;
  return a.kind === b.kind && (a.kind === "link" || a.mode === b.mode) && a.bytes.equals(b.bytes);
}

const utf16Text = (bytes: Buffer, shape: Form["shape"]): string =>
  (shape === "utf16be" ? Buffer.from(bytes).swap16() : bytes).toString("utf16le", 2);

function sniff(version: Version): Form {
  if (!version || version.kind === "link") return { shape: version ? "link" : "none", bom: false, mode: 0 };
  const { bytes, mode } = version;
  const mark = bytes.toString("hex", 0, 2);
  if (bytes.length % 2 === 0 && (mark === "fffe" || mark === "feff")) {
    const shape = mark === "fffe" ? "utf16le" : "utf16be";
    const text = utf16Text(bytes, shape);
    const survives = !text.slice(0, SNIFF_LENGTH).includes("\0") && Buffer.from(text).toString() === text;
    return { shape: survives ? shape : "binary", bom: false, mode };
  }
  if (bytes.subarray(0, SNIFF_LENGTH).includes(0)) return { shape: "binary", bom: false, mode };
  return { shape: "text", bom: bytes.subarray(0, BOM.length).equals(BOM), mode };
}

async function lineStarts(body: Buffer): Promise<Uint32Array> {
  let starts = new Uint32Array(64);
  let count = 1;
  for (let at = 0; at < body.length; await pace()) {
    for (const end = Math.min(body.length, at + SCAN_SLICE); at < end; ) {
      at = body.indexOf(NEWLINE, at) + 1 || body.length;
      if (count === starts.length) {
        const full = starts;
        starts = new Uint32Array(count * 2);
        starts.set(full);
      }
      starts[count++] = at;
    }
  }
  return starts.subarray(0, count);
}

/** `form` is given for a version that was put together from lines, whose bytes might by chance suggest another. */
export async function contentOf(version: Version, form = sniff(version)): Promise<Content> {
  const { shape, bom, mode } = form;
  const bytes = version?.bytes ?? Buffer.alloc(0);
  if (!hasLines(form))
    return { shape, bom, mode, body: bytes, starts: Uint32Array.from(version ? [0, bytes.length] : [0]) };
  const body = shape === "text" ? bytes.subarray(bom ? BOM.length : 0) : Buffer.from(utf16Text(bytes, shape));
  return { shape, bom, mode, body, starts: await lineStarts(body) };
}

export function versionOf({ shape, bom, mode }: Form, body: Buffer): Version {
  if (shape === "none") return null;
  if (shape === "link") return { kind: "link", mode: 0o777, bytes: body };
  if (shape === "text" || shape === "binary")
    return { kind: "file", mode, bytes: bom && shape === "text" ? Buffer.concat([BOM, body]) : body };
  const bytes = Buffer.from(`\uFEFF${body}`, "utf16le");
  return { kind: "file", mode, bytes: shape === "utf16be" ? bytes.swap16() : bytes };
}

/** The line ending that the first and the last whole line share. */
export function endingOf({ body }: Content): "\n" | "\r\n" | undefined {
  const [first, last] = [body.indexOf(NEWLINE), body.lastIndexOf(NEWLINE)];
  if (first === -1 || (body[first - 1] === RETURN) !== (body[last - 1] === RETURN)) return undefined;
  return body[first - 1] === RETURN ? "\r\n" : "\n";
}
