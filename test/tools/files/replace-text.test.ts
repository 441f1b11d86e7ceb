import { applyPatch } from "diff";
import fc from "fast-check";
import { expect, it } from "vitest";
import { decode } from "../../../src/review/encoding.ts";
import { unifiedDiff } from "../../../src/review/hunks.ts";
import { replaceText } from "../../../src/tools/files/replace-text.ts";
import { SAVED_AS } from "./support.ts";

const runs = { seed: 6, numRuns: 1500 };
const textOf = (units: string[], maxLength = 30) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const plain = textOf(["a", "b", "\n", "\n", " ", "\t", "é", "😀", "$&"]);
const mixed = textOf(["a", "b", "\n", "\r\n", " "]);
const lf = (text: string) => text.replaceAll("\r\n", "\n");

it("gives the bytes that the user's editor would save for the replaced text", async () => {
  const forms = fc.constantFrom(...Object.values(SAVED_AS));
  await fc.assert(
    fc.asyncProperty(plain, plain, plain, plain, forms, async (start, old, end, newText, save) => {
      const oldText = `<${old}>`;
      const before = `first\n${start}${oldText}${end}${oldText}`;
      const { text, encoding } = decode(save(before));
      const edited = replaceText(text, { oldText, newText, replaceAll: true });
      expect(await encoding.encode(edited.text)).toEqual(save(before.split(oldText).join(newText)));
    }),
    runs,
  );
});

it("copies all around the match as it is, whatever the mix of line endings", () => {
  fc.assert(
    fc.property(mixed, mixed, mixed, mixed, (start, old, end, newText) => {
      const { text } = replaceText(`${start}<${old}>${end}`, { oldText: lf(`<${old}>`), newText: lf(newText) });
      expect([text.startsWith(start), text.endsWith(end)]).toEqual([true, true]);
      expect(lf(text)).toBe(lf(start + newText + end));
    }),
    runs,
  );
});

it("changes no line ending when it changes words within lines", () => {
  const endings = fc.array(fc.constantFrom("\n", "\r\n"), { minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(endings, fc.nat(), (ends, seed) => {
      const before = ends.map((end, index) => `line${index}${end}`).join("");
      const after = ends.map((end, index) => `${((seed | 1) >> index) & 1 ? "new" : "line"}${index}${end}`).join("");
      expect(replaceText(before, { oldText: lf(before), newText: lf(after) }).text).toBe(after);
    }),
    runs,
  );
});

it("makes unified diffs that turn one text into the other", () => {
  const lines = textOf(["a\n", "b\n", "c\n", "d\n", "\n", "e"], 40);
  fc.assert(
    fc.property(lines, lines, lines, (shared, a, b) => {
      const [before, after] = [a + shared + a, b + shared + b];
      expect(applyPatch(before, unifiedDiff("f", before, after))).toBe(after);
    }),
    runs,
  );
});
