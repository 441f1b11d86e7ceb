import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { Zip, ZipDeflate } from "fflate";
import { expect, onTestFinished, test } from "vitest";
import { unpack } from "../../../src/plugins/install/archive.ts";
import { PLUGIN_LIMITS } from "../../../src/plugins/protocol/limits.ts";
import { scratchFolder, tarOf, zipOf } from "./support.ts";

/** Everything below the target's grandparent is listed, so that a file outside the target shows. */
async function unpacked(bytes: Uint8Array) {
  const base = scratchFolder();
  const folder = join(base, "a", "target");
  const outcome = await unpack(bytes, { label: "it.zip", folder }).then(
    (wrapper) => ({ wrapper }),
    (error) => ({ error: error.message, code: error.code }),
  );
  const files = readdirSync(base, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => join(entry.parentPath, entry.name))
    .map((path) => [relative(folder, path), readFileSync(path, "utf8")]);
  return { ...outcome, files: Object.fromEntries(files) } as any;
}

function lowerLimit(name: string, value: number): void {
  const before = PLUGIN_LIMITS[name];
  Object.assign(PLUGIN_LIMITS, { [name]: value });
  onTestFinished(() => void Object.assign(PLUGIN_LIMITS, { [name]: before }));
}

const formats = [
  ["zip", zipOf],
  ["tar", tarOf],
] as const;

test.each(formats)("a %s is unpacked, and its one wrapping folder is found", async (_name, pack) => {
  const big = Array.from({ length: 40_000 }, (_, index) => index).join();
  const files = { "wrap/index.ts": "1", "wrap/é 日本/big.txt": big, "wrap/empty": "" };
  expect(await unpacked(pack({ ...files, "__MACOSX/wrap/._index.ts": "x", ".DS_Store": "x" }))).toEqual({
    wrapper: "wrap",
    files,
  });
  expect(await unpacked(pack({ "./index.ts": "1", "lib\\a.ts": "2" }))).toEqual({
    files: { "index.ts": "1", "lib/a.ts": "2" },
  });
});

test("a zip that was written as a stream, with sizes after the data, is unpacked", async () => {
  const chunks: Uint8Array[] = [];
  const zip = new Zip((_error, chunk) => chunks.push(chunk));
  for (const name of ["a.ts", "b.ts"]) {
    const file = new ZipDeflate(name);
    zip.add(file);
    file.push(Buffer.from(name.repeat(1000)), true);
  }
  zip.end();
  expect((await unpacked(Buffer.concat(chunks))).files).toEqual({
    "a.ts": "a.ts".repeat(1000),
    "b.ts": "b.ts".repeat(1000),
  });
});

test("a zip with UTF-8 names that are not marked as such keeps them", async () => {
  const zip = Buffer.from(zipOf({ "café.ts": "1" }));
  zip[7] = 0;
  zip[zip.indexOf("PK\x01\x02") + 9] = 0;
  expect((await unpacked(zip)).files).toEqual({ "café.ts": "1" });
});

test.each(formats)("no entry of a %s can be written outside its folder", async (_name, pack) => {
  for (const name of ["../out", "lib/../../out", "..\\out", "C:\\out", `${scratchFolder()}/out`]) {
    expect(await unpacked(pack({ [name]: "x" }))).toMatchObject({
      error: expect.stringContaining("points outside its folder"),
      files: expect.toSatisfy((files) => Object.keys(files).length === 0),
    });
  }
});

test("a tar's links are left out, so nothing is written through one", async () => {
  const links = { up: { type: "SymbolicLink", linkpath: ".." }, hard: { type: "Link", linkpath: "../secret" } };
  expect((await unpacked(tarOf({ ...links, "up/file": "x" }))).files).toEqual({ "up/file": "x" });
});

test.each(formats)("a %s past a limit is refused, and one below it is not", async (_name, pack) => {
  lowerLimit("unpackedBytes", 1 << 20);
  lowerLimit("files", 10);
  const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}`, ""]));
  expect((await unpacked(pack({ a: Buffer.alloc(1_000_000) }))).error).toBeUndefined();
  expect((await unpacked(pack(many(10)))).error).toBeUndefined();
  expect((await unpacked(pack({ a: Buffer.alloc(8 << 20) }))).error).toContain("over the limit of 1 MiB");
  expect((await unpacked(pack(many(11)))).error).toContain("limit of 10 files");
  lowerLimit("archiveBytes", 10);
  expect((await unpacked(pack(many(1)))).error).toContain("the limit for an archive");
});

test("a zip that understates a file's size stops at that size", async () => {
  const zip = Buffer.from(zipOf({ a: Buffer.alloc(8 << 20) }));
  zip.writeUInt32LE(10, zip.indexOf("PK\x01\x02") + 24);
  expect(await unpacked(zip)).toMatchObject({
    error: expect.stringContaining("size that it states"),
    files: { a: "" },
  });
});

test("what is no archive, or only part of one, is named as such", async () => {
  const files = { a: "text ".repeat(5000) };
  for (const bytes of [
    Buffer.from("<html>"),
    Buffer.alloc(0),
    zipOf(files).slice(0, -30),
    tarOf(files).subarray(0, -30),
    gzipSync("text"),
    gzipSync(tarOf(files)),
  ]) {
    expect((await unpacked(bytes)).error).toContain("it.zip could not be unpacked");
  }
});

test("a damaged archive is unpacked inside its folder or refused, and never throws anything else", async () => {
  const files = { "w/index.ts": "export {};".repeat(20), "w/lib/a.ts": "a" };
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const holds = fc.asyncProperty(fc.constantFrom(zipOf(files), tarOf(files)), damage, async (whole, changes) => {
    const bytes = Buffer.from(whole);
    for (const [at, value] of changes) bytes[at % bytes.length] = value;
    const { code, files: written } = await unpacked(bytes);
    expect([undefined, "bad-archive", "too-large"]).toContain(code);
    expect(Object.keys(written).filter((path) => path.startsWith("../"))).toEqual([]);
  });
  await fc.assert(holds, { seed: 5, numRuns: 200 });
});
