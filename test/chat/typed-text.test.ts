import fc from "fast-check";
import { expect, test } from "vitest";
import { asMention, attachmentsOf, MAX_ATTACHMENTS, slashCommandIn } from "../../src/chat/typed-text.ts";

const knowing = (names: string[]) => async (label) => (names.includes(label) ? { label, text: "" } : undefined);
const labels = async (text, names) => (await attachmentsOf(text, knowing(names))).map(({ label }) => label);

test.each([
  ["/side why?", { name: "side", argument: "why?" }],
  ["  /Side\r\nwhy\nthat?\n", { name: "side", argument: "why\nthat?" }],
  ["/compact", { name: "compact", argument: "" }],
  ["/sidecar is broken", undefined],
  ["/new/path.ts fails", undefined],
  ["use /side", undefined],
])("%j is the slash command %j", (text, command) => {
  expect(slashCommandIn(text)).toEqual(command);
});

test.each([
  ["See @a.ts, then (@b.ts:3).", ["a.ts", "b.ts:3"]],
  ['Compare @"my café.txt" with @a.ts and @a.ts?', ["my café.txt", "a.ts"]],
  ["Mail me@a.ts about @Override", []],
])("%j attaches %j", async (text, expected) => {
  expect(await labels(text, ["a.ts", "b.ts:3", "my café.txt"])).toEqual(expected);
});

test("too many mentions are refused", async () => {
  const names = Array.from({ length: MAX_ATTACHMENTS + 1 }, (_, index) => `f${index}`);
  const mention = (some) => some.map((name) => `@${name}`).join(" ");
  expect(await labels(mention(names.slice(1)), names)).toHaveLength(MAX_ATTACHMENTS);
  await expect(labels(mention(names), names)).rejects.toThrow(/Mention their folder/);
});

test("a suggested path is found again in any sentence", async () => {
  const path = fc.string({ unit: "grapheme", minLength: 1 }).filter((text) => !/["\n]/.test(text));
  const property = fc.asyncProperty(path, fc.constantFrom("", ".", "?", " now"), async (name, ending) => {
    expect(await labels(`Look at @${asMention(name)}${ending}`, [name])).toEqual([name]);
  });
  await fc.assert(property, { seed: 1 });
});
