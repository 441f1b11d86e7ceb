import assert from "node:assert/strict";
import test from "node:test";
import { subtotal, total } from "../src/cart.js";

const items = [
  { cents: 1999, quantity: 2 },
  { cents: 450, quantity: 1 },
];

test("the subtotal counts quantities", () => assert.equal(subtotal(items), 4448));
test("a discounted total is in whole cents", () => assert.equal(total(items, 15), 3781));
