import fc from "fast-check";
import { expect, test } from "vitest";
import { contentOf } from "../../src/review/content.ts";
import { diffLines, MAX_DIFFERENCES } from "../../src/review/line-diff.ts";

async function check(before: string[], after: string[]) {
  const content = (lines: string[]) => contentOf({ kind: "file", mode: 0, bytes: Buffer.from(lines.join("")) });
  const differences = await diffLines(await content(before), await content(after));
  const patched = differences.reduceRight(
    (lines, { from, removed, to, added }) => lines.toSpliced(from, removed, ...after.slice(to, to + added)),
    before,
  );
  expect(patched.join("") === after.join("")).toBe(true);
  return differences;
}

test("the differences turn any lines into any others", async () => {
  const lines = fc.array(
    fc.nat(12).map((number) => `${number}\n`),
    { maxLength: 150, size: "max" },
  );
  await fc.assert(
    fc.asyncProperty(lines, lines, async (a, b) => void (await check(a, b))),
    { seed: 1, numRuns: 60 },
  );
});

test("two edits far apart in a file of equal lines are two differences", async () => {
  const lines = Array(20_000).fill("same\n");
  expect(await check(lines, lines.toSpliced(19_000, 0, "b\n").toSpliced(10, 0, "a\n"))).toHaveLength(2);
});

test.each([MAX_DIFFERENCES, 2 * MAX_DIFFERENCES])("%i scattered edits are 2,000 differences", async (count) => {
  const lines = Array.from({ length: 2 * count }, (_, at) => `${at}\n`);
  expect(
    await check(
      lines,
      lines.map((line, at) => (at % 2 ? line : `x${line}`)),
    ),
  ).toHaveLength(MAX_DIFFERENCES);
});
