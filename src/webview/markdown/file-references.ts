export interface FileReference {
  path: string;
  line?: number;
}

const MAX_REFERENCE_CHARS = 500;
/** Without a folder or a line, only these tell a file from `console.log`. */
const COMMON_FILE =
  /\.(?:[cm]?[jt]sx?|jsonc?|md|py|rs|go|java|kt|rb|php|cs|cpp|hpp|cc|swift|s?css|html|vue|svelte|ya?ml|toml|xml|sh|sql|txt)$/i;
const HOST = /^[^/\\]*\.(?:com|org|net|io|dev|local|internal)(?:$|\/)/i;
const POSITION = /(?::(\d{1,8})(?::\d+|[-–]\d+)?|#L(\d{1,8})(?:C\d+)?(?:-L?\d+(?:C\d+)?)?)$/;
const PATH = /^(?:[a-z]:[\\/])?[\p{L}\p{M}\p{N}_.@~+/\\[\]()-]+$/iu;
/** It starts only at the start of a word, so a long word is read once. */
const IN_PROSE = /(?<![\p{L}\p{N}_.@~+/\\:-])([\p{L}\p{N}_.@~+/\\-]{1,300}:\d{1,8}(?::\d+|[-–]\d+)?)/u;

function split(text: string): FileReference {
  const position = POSITION.exec(text);
  return { path: text.slice(0, position?.index), line: Number(position?.[1] ?? position?.[2]) || undefined };
}

/** The file that a piece of code such as `src/app.ts:12` names, if it looks like one. */
export function fileIn(code: string): FileReference | undefined {
  if (code.length > MAX_REFERENCE_CHARS) return undefined;
  const { path, line } = split(code);
  if (!PATH.test(path) || HOST.test(path) || /^[\\/]{2}/.test(path) || !/[^\\/]\.[a-z]\w{0,9}$/i.test(path))
    return undefined;
  return line || /[\\/]/.test(path) || COMMON_FILE.test(path) ? { path, line } : undefined;
}

/** The file that a link leads to. An address with a scheme or a host is none. */
export function fileAt(href: string): FileReference | undefined {
  try {
    const file = split(decodeURIComponent(href.replace(/^file:\/\/(?=\/)/, "")));
    return /^(?:$|#|[\\/]{2}|[^/\\]{2,}:)/.test(file.path) ? undefined : file;
  } catch {
    return undefined; // A broken percent escape names no file.
  }
}

/** Prose, with each `file:line` in it as a part of its own. */
export function filesInProse(text: string): { text: string; file?: FileReference }[] {
  return text.split(IN_PROSE).map((part, index) => ({ text: part, file: index % 2 ? fileIn(part) : undefined }));
}
