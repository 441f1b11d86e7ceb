import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../support/paths.ts";
import { breaches, input } from "./offer.ts";
import { readOffer } from "./read-offer.ts";

test("all that was released is still offered, and asks no more of its callers", async () => {
  const released = JSON.parse(readFileSync(join(root, "test/released/offer.json"), "utf8"));
  expect(breaches(released, await readOffer())).toEqual([]);
});

const text = { type: "string" };
const object = (properties, ...required: string[]) => ({ type: "object", properties, required });

test.each([
  ["a lost argument", object({ a: text }), object({}), ["x > a is gone"]],
  ["an argument that became required", object({ a: text }), object({ a: text }, "a"), ["x > a is now required"]],
  ["a new required argument", object({}), object({ a: text }, "a"), ["x > a is now required"]],
  [
    "a new required field of an item",
    { items: object({}) },
    { items: object({ a: text }, "a") },
    ["x > [] > a is now required"],
  ],
  ["a lost value", { enum: ["a", "b"] }, { enum: ["a"] }, ['x no longer takes "b"']],
  ["a narrower type", { type: "number" }, { type: "integer" }, ["x no longer takes number"]],
  ["a set that was closed", text, { enum: ["a"] }, ["x no longer takes string"]],
  ["a set that was opened", { enum: ["a"] }, text, []],
  ["a wider type", { type: "integer" }, { anyOf: [{ type: "number" }, text] }, []],
  ["an argument that became optional", object({ a: text }, "a"), object({ a: text }), []],
  ["a new optional object with a required field", object({}), object({ a: object({ b: text }, "b") }), []],
])("the comparison judges %s", (_, released, now, expected) => {
  expect(breaches(input("x", released), input("x", now))).toEqual(expected);
});

test("a plugin method may not need one more permission", () => {
  expect(breaches({ x: { needs: ["fs"] } }, { x: { needs: ["fs", "exec"] } })).toEqual(["x now needs exec"]);
});
