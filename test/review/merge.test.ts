import { expect, test } from "vitest";
import { CONFLICT, mergeVersions } from "../../src/review/merge.ts";

const file = (text: string | null, mode = 0o644) =>
  text === null ? null : { kind: "file" as const, mode, bytes: Buffer.from(text) };

test.each([
  ["changes apart", "a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"],
  ["CRLF and a BOM", "\uFEFFa\r\nb\r\nc", "\uFEFFA\r\nb\r\nc", "\uFEFFa\r\nb\r\nC", "\uFEFFA\r\nb\r\nC"],
  ["a shared change beside another", "a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n", "A\nb\nC\n"],
  ["neighbouring lines", "a\nb\n", "A\nb\n", "a\nB\n", CONFLICT],
  ["two additions in one place", "a\n", "a\nb\n", "a\nc\n", CONFLICT],
  ["two new files", null, "a\n", "b\n", CONFLICT],
  ["a new empty file beside the user's", null, "a\n", "", CONFLICT],
  ["the same new file", null, "a\n", "a\n", "a\n"],
  ["a deletion of what the user changed", "a\n", "b\n", null, CONFLICT],
  ["a change to what the user deleted", "a\n", null, "b\n", CONFLICT],
  ["binary files", "\0a\nb\nc\n", "\0A\nb\nc\n", "\0a\nb\nC\n", CONFLICT],
] as const)("merging %s", async (_name, base, ours, theirs, merged) => {
  expect(await mergeVersions(file(base), file(ours), file(theirs))).toEqual(
    merged === CONFLICT ? merged : file(merged),
  );
});

test("only the right to execute is merged", async () => {
  expect(await mergeVersions(file("a"), file("b", 0o640), file("a", 0o755))).toEqual(file("b", 0o750));
});
