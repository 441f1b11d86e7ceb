import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { blankEntries, entriesWith, parseConfig, withKeys } from "../../src/disk/git-config.ts";

function keysByGit(text: string): string[] | undefined {
  const { status, stdout } = spawnSync("git", ["config", "--file", "-", "--list", "--name-only", "-z"], {
    input: text,
  });
  return status === 0 ? stdout.toString().split("\0").slice(0, -1) : undefined;
}

const header = fc.constantFrom("[core]", "[User]", '[remote "O.x"]', '[a "b\\"]"]', "[a.B]");
const value = fc.array(
  fc.constantFrom("x", " ", '"y;"', '"', "\\\n", "\\\r\n", "\\\\", "#", ";", "\r", "[core]", "pager=1"),
  { maxLength: 4 },
);
const entry = fc
  .tuple(fc.constantFrom("pager", "\tName = ", "url="), value)
  .map(([key, parts]) => key + (key.includes("=") ? parts.join("") : ""));
const line = fc.tuple(fc.oneof(header, entry, entry, fc.constant("# c \\")), fc.constantFrom("\n", "\n", "\r\n", " "));
const config = fc.array(line, { minLength: 1, maxLength: 6 }).map((lines) => `[s]\n${lines.flat().join("")}`);

test("a configuration has the keys that git finds in it, or is marked as unread", () => {
  let compared = 0;
  fc.assert(
    fc.property(config, (text) => {
      const [ours, gits] = [parseConfig(text).map(({ key }) => key), keysByGit(text)];
      if (!gits || ours.includes("?")) return;
      compared++;
      expect(ours).toEqual(gits);
      const [first = "", ...rest] = new Set(ours);
      expect(new Set(keysByGit(blankEntries(text, entriesWith(text, [first]))))).toEqual(new Set(rest));
      expect(keysByGit(withKeys(text, "[z]\nk=1", ["z.k"]))).toEqual([...gits, "z.k"]);
    }),
    { seed: 1, numRuns: 150 },
  );
  expect(compared).toBeGreaterThan(50);
});

test("a byte order mark and CRLF change nothing", () => {
  const read = (text: string) => parseConfig(text).map(({ key, value }) => [key, value]);
  expect(read('\uFEFF[Core]\r\n\r\n\tBare\r\n\tpager = "a b" \r\n')).toEqual(read("[core]\nbare = true\npager = a b"));
});
