import { expect, test } from "vitest";
import { asMeant } from "../../src/tools/as-meant.ts";
import { testApp } from "../support/fixture.ts";

const of = (type: string, more = {}) => ({ type, ...more });

test.each([
  [of("integer"), " -2", -2],
  [of("number"), "1.5", 1.5],
  [of("boolean"), "False", false],
  [of("string"), 7, "7"],
  [{ anyOf: [of("integer"), of("null")] }, "2", 2],
  [{ type: ["boolean", "null"] }, "true", true],
  [of("array", { items: of("string") }), "Enter", ["Enter"]],
  [of("array", { items: of("integer") }), '["1", 2]', [1, 2]],
  [of("object", { additionalProperties: of("string") }), '{"A": 1, "B": null}', { A: "1" }],
  [of("object", { properties: { a: of("string"), b: of("number") } }), { a: null, b: "" }, {}],
])("%j takes %j as %j", (schema, given, meant) => expect(asMeant(given, schema)).toEqual(meant));

test.each([
  [of("integer"), "two"],
  [of("integer"), "0x10"],
  [of("integer"), "12345678901234567890"],
  [of("boolean"), "no"],
  [of("string"), 1.1],
  [of("string"), { a: 1 }],
  [of("string"), "null"],
  [{ anyOf: [of("number"), of("string")] }, "2"],
  [{ anyOf: [of("number"), { $ref: "#/x" }] }, "2"],
  [
    of("object", { properties: { a: of("string"), b: { type: ["string", "null"] } }, required: ["a"] }),
    { a: null, b: null },
  ],
  [of("object", { properties: { a: of("string") } }), { a: "", other: null }],
])("%j leaves %j as it is", (schema, given) => expect(asMeant(given, schema)).toEqual(given));

test("a call runs as it was meant, and one whose meaning is not plain is refused by the argument's name", async () => {
  const { callTool } = await testApp({ files: { f: "a\nb\n" } });
  expect((await callTool("read", { path: "f", offset: "2" })).text).toBe("2\tb");
  const shell = { command: "echo hi", background: "false", cwd: null, access: null, timeoutSec: "30" };
  expect((await callTool("shell", shell)).text).toMatch(/^exit 0.*\nhi/s);
  expect((await callTool("read", { path: "f", offset: "last" })).text).toMatch(/^Wrong arguments for read: offset/);
});
