// Unpacks a zip or a gzipped tar. Only plain files are made, never a link, so no entry can lead outside the folder.
import { isUtf8 } from "node:buffer";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { createGunzip } from "node:zlib";
import { Unzip, UnzipInflate, unzipSync } from "fflate";
import { Parser } from "tar/parse";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { Budget, checkArchiveSize } from "./budget.ts";

/** Deflate expands about 1000 times at most, so one slice holds up the editor for 8 MiB of output at worst. */
const SLICE_BYTES = 8 * 1024;
const MAX_DEPTH = 64;
/** What macOS adds to archives. */
const LITTER = /^(?:__MACOSX|\.DS_Store|\._.*)$/;

interface Target {
  label: string;
  folder: string;
  signal?: AbortSignal;
}

/** Where an entry goes, or `undefined` for one that is left out. */
function placeOf(name: string, { label, folder }: Target): string | undefined {
  const parts = name.split(/[\\/]/).filter((part) => part !== "" && part !== ".");
  const refuse = (why: string): OutriggerError =>
    new OutriggerError("bad-archive", `${label} was not installed: its entry ${oneLine(name, 200)} ${why}.`);
  // Windows drops the spaces at the end of a name.
  if (/^(?:[\\/]|[a-z]:)/i.test(name) || parts.some((part) => /^\.\. *$/.test(part))) {
    throw refuse("points outside its folder");
  }
  if (parts.length > MAX_DEPTH) throw refuse(`is more than ${MAX_DEPTH} folders deep`);
  return parts.length === 0 || parts.some((part) => LITTER.test(part)) ? undefined : join(folder, ...parts);
}

/** Makes an empty file, and returns what adds to it. */
function createFile(path: string | undefined): (chunk: Uint8Array) => void {
  if (!path) return () => {};
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, "");
  return (chunk) => appendFileSync(path, chunk);
}

/** The zip programs of Linux and macOS write UTF-8 names without saying so, and those are read as Latin-1. */
function zipName(name: string): string {
  const bytes = Buffer.from(name, "latin1");
  return bytes.toString("latin1") === name && isUtf8(bytes) ? bytes.toString() : name;
}

async function unzip(bytes: Uint8Array, target: Target): Promise<void> {
  // The index refuses most bad archives before anything is written. Each file is then held to the size stated there.
  const budget = new Budget(target.label);
  const expected = new Map<string, number>();
  unzipSync(bytes, {
    filter({ name, originalSize }) {
      budget.addEntry();
      budget.addBytes(originalSize);
      placeOf(name, target);
      expected.set(name, originalSize);
      return false;
    },
  });
  const reader = new Unzip((file) => {
    let left = expected.get(file.name);
    if (left === undefined) throw new Error(`${file.name} is there twice, or not in its index`);
    expected.delete(file.name);
    const append = createFile(/[\\/]$/.test(file.name) ? undefined : placeOf(zipName(file.name), target));
    file.ondata = (error, chunk, final) => {
      if (error) throw error;
      left = (left ?? 0) - chunk.length;
      if (left < 0 || (final && left > 0)) throw new Error(`${file.name} does not have the size that it states`);
      append(chunk);
    };
    file.start();
  });
  reader.register(UnzipInflate);
  for (let offset = 0; offset < bytes.length; offset += SLICE_BYTES) {
    reader.push(bytes.subarray(offset, offset + SLICE_BYTES), offset + SLICE_BYTES >= bytes.length);
    await nextTurn(undefined, { signal: target.signal });
  }
  if (expected.size > 0) throw new Error(`${[...expected.keys()][0]} is missing`);
}

async function untar(bytes: Uint8Array, target: Target): Promise<void> {
  const budget = new Budget(target.label);
  const parser = new Parser({
    strict: true,
    onReadEntry(entry) {
      budget.addEntry();
      const path = placeOf(entry.path, target);
      entry.on("data", createFile(entry.type.endsWith("File") ? path : undefined));
    },
  });
  // Without a listener, the parser throws its errors from `write`. It would also unpack a second gzip layer uncounted.
  let first = true;
  for await (const chunk of createGunzip().end(bytes) as AsyncIterable<Buffer>) {
    target.signal?.throwIfAborted();
    if (first && isGzip(chunk)) throw new Error("it is compressed twice");
    first = false;
    budget.addBytes(chunk.length);
    parser.write(chunk);
  }
  parser.end();
}

const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;

/** Resolves with the name of the one folder that wraps all of the archive, if there is one. */
export async function unpack(bytes: Uint8Array, target: Target): Promise<string | undefined> {
  checkArchiveSize(target.label, bytes.length);
  mkdirSync(target.folder, { recursive: true });
  try {
    await (isGzip(bytes) ? untar : unzip)(bytes, target);
  } catch (error) {
    target.signal?.throwIfAborted();
    if (error instanceof OutriggerError) throw error;
    const reason = oneLine(messageOf(error), 300);
    throw new OutriggerError("bad-archive", `${target.label} could not be unpacked as a zip or .tgz file: ${reason}.`);
  }
  const [only, ...others] = await readdir(target.folder, { withFileTypes: true });
  return only?.isDirectory() && others.length === 0 ? only.name : undefined;
}
