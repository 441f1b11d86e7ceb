// A handler that drops its error must say why, inside it or on the line above. Otherwise it logs (`logFailure`),
// reports, or names the one failure that it expects (`unlessMissing`, `unlessGone`).
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../support/paths.ts";

const NOTHING = String.raw`(?:undefined|void 0|null|true|false|0|""|\[\]|\(\{\}\))`;
const BODY = String.raw`\{\s*(?:(?:return(?: ${NOTHING})?|continue);\s*)?\}`;
const HANDLER = String.raw`(?:(?:async )?\((?:_\w*)?\)(?:: \w+)? => (?:${BODY}|${NOTHING}(?=,?\s*\)))|ignore\b|noop\b)`;
const SWALLOWS = new RegExp(
  [
    String.raw`\bcatch (?:\(\w+\) )?${BODY}`,
    String.raw`(?:\.catch\(|\.(?:on|once)\("error", |\.then\([^;\n]*, |\.then\(\n.*,\n\s*)${HANDLER}`,
  ].join("|"),
  "g",
);

function unexplained(source: string): number[] {
  const lines = source.split("\n");
  return [...source.matchAll(SWALLOWS)]
    .map(({ index }) => source.slice(0, index).split("\n").length)
    .filter((line) => !/^\s*\/\/|\*\/$/.test(lines[line - 2] ?? ""));
}

test.each([
  "work.catch(() => {});",
  "await work.catch(() => undefined);",
  "work.catch((_error) => []);",
  "work.catch(ignore);",
  "work.then(use, () => {});",
  "work.then(\n  () => true,\n  () => false,\n);",
  'socket.on("error", () => {});',
  "try { work(); } catch {}",
  "try { work(); } catch (error) {\n  return undefined;\n}",
])("the check finds %j, unless a comment is above it", (source) => {
  expect([unexplained(source), unexplained(`// Why.\n${source}`)]).toEqual([[1], []]);
});

test("each handler in src that drops its error says why", () => {
  const files = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" });
  const found = files
    .filter((file) => /\.tsx?$/.test(file))
    .flatMap((file) => unexplained(readFileSync(join(root, "src", file), "utf8")).map((line) => `src/${file}:${line}`));
  expect(found).toEqual([]);
});
