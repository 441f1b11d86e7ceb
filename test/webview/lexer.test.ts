import fc from "fast-check";
import { expect, test } from "vitest";
import { fileAt, fileIn, filesInProse } from "../../src/webview/markdown/file-references.ts";
import { GrowingLexer, lex } from "../../src/webview/markdown/lexer.ts";

const PIECES = [
  ...["\n", "\n", "\n\n", "\n\n", "\n\n", "\r\n", "\r\n\r\n", " ", "  ", "    ", "\t", "word", "two words", "é😀"],
  ...["# ", "> ", "- ", "* ", "1. ", "12) ", "- [x] ", "-", "1", "---", "===", "```", "```js\n", "~~~", "`", "**", "_"],
  ...["| a | b |\n", "|---|:-:|\n", "|", "[a]", "[a](b)", "![i](u)", "[a]: /url", "[a]:", '"title"', "<pre>", "<!--"],
  ...["<div>", "</div>", "\\", "http://x.example"],
];
const markdown = fc.array(fc.constantFrom(...PIECES), { maxLength: 40, size: "max" }).map((parts) => parts.join(""));

test("lexing a growing text equals lexing it whole, at every step", () => {
  const steps = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  const property = fc.property(markdown, steps, (text, sizes) => {
    const lexer = new GrowingLexer();
    for (let end = 0, step = 0; end < text.length; step++) {
      end += sizes[step % sizes.length];
      const soFar = text.slice(0, end);
      const chunks = lexer.read(soFar);
      expect(JSON.stringify(chunks.flatMap(({ tokens }) => tokens))).toBe(JSON.stringify(lex(soFar).tokens));
      expect(chunks.map((chunk) => chunk.text).join("")).toBe(soFar.replace(/\r\n?/g, "\n"));
    }
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
});

test("finished blocks are not lexed again, and a text that was replaced is", () => {
  const lexer = new GrowingLexer();
  const text = "A paragraph of some length.\n\n".repeat(300);
  const before = lexer.read(text);
  const after = lexer.read(`${text}More`);
  expect(before.length).toBeGreaterThan(3);
  for (const [index, chunk] of before.slice(0, -1).entries()) expect(after[index]).toBe(chunk);
  expect(lexer.read("Other").map((chunk) => chunk.text)).toEqual(["Other"]);
});

test.each([
  ["nested quotes", `${">".repeat(50_000)} x`],
  ["open emphasis", "*a ".repeat(40_000)],
  ["open brackets", "[".repeat(100_000)],
])("%s without end are still shown", (_name, text) => {
  const [chunk] = new GrowingLexer().read(text);
  expect(chunk.tokens.map(({ raw }) => raw).join("")).toBe(text);
});

test.each([
  ["src/app.ts:12", { path: "src/app.ts", line: 12 }],
  ["app.ts:12:5", { path: "app.ts", line: 12 }],
  ["app.ts#L3-L9", { path: "app.ts", line: 3 }],
  ["C:\\work\\café.py:7-9", { path: "C:\\work\\café.py", line: 7 }],
  ["app/[id]/page.tsx", { path: "app/[id]/page.tsx" }],
  ["package.json", { path: "package.json" }],
  ["console.log", undefined],
  ["example.com:8080", undefined],
  ["127.0.0.1:3000", undefined],
  ["\\\\host\\share\\a.ts", undefined],
  ["npm run build.js", undefined],
])("the code %s names the file %j", (code, file) => expect(fileIn(code)).toEqual(file));

test.each([
  ["docs/my%20notes.md#L4", { path: "docs/my notes.md", line: 4 }],
  ["file:///work/a.ts:2", { path: "/work/a.ts", line: 2 }],
  ["command:workbench.action.quit", undefined],
  ["%63ommand:x", undefined],
  ["file://host/a.ts", undefined],
  ["//host/a.ts", undefined],
  ["#section", undefined],
  ["100%", undefined],
])("the link %s leads to the file %j", (href, file) => expect(fileAt(href)).toEqual(file));

test("prose keeps every character, and links only a file with a line", () => {
  const text = "See src/a.ts:3, (b.py:10) and c.ts at 12:30.";
  const parts = filesInProse(text);
  expect(parts.map((part) => part.text).join("")).toBe(text);
  expect(parts.flatMap(({ file }) => file ?? [])).toEqual([
    { path: "src/a.ts", line: 3 },
    { path: "b.py", line: 10 },
  ]);
});
