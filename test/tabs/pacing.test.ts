import { Terminal } from "@xterm/headless";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Pacing } from "../../src/editor/terminals/pacing.ts";

function terminal() {
  const screen = new Terminal({ allowProposedApi: true, logLevel: "off" });
  const replies: string[] = [];
  screen.onData((reply) => replies.push(reply));
  return { replies, write: (text: string) => (screen as any)._core.writeSync(text) };
}

test("a program gets just the answers that an unpaced terminal gives, however late they arrive", () => {
  const piece = fc.constantFrom(
    "x",
    "\r\n",
    "[5n",
    "\x1b[5n",
    "\x1b[05;1n",
    "\x9b5n",
    "\x1b[6n",
    "\x1b[15n",
    "\x1b[?5n",
    "\x1b[c",
  );
  const step = fc.record({
    text: fc.string({ unit: piece, maxLength: 4 }),
    confirm: fc.boolean(),
    delivered: fc.nat(3),
  });
  const property = fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
    const [paced, plain, pacing] = [terminal(), terminal(), new Pacing()];
    let [received, awaited] = ["", false];
    const deliver = (count: number) => {
      const { input, drawn } = pacing.incoming(paced.replies.splice(0, count).join(""));
      received += input;
      if (drawn) awaited = false;
    };
    for (const { text, confirm, delivered } of steps) {
      plain.write(text);
      paced.write(pacing.outgoing(text, confirm));
      awaited ||= confirm;
      deliver(delivered);
    }
    deliver(Number.POSITIVE_INFINITY);
    expect({ received, awaited }).toEqual({ received: plain.replies.join(""), awaited: false });
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});

test("the answer to a program's earlier query is not taken for the tab's", () => {
  const pacing = new Pacing();
  pacing.outgoing("\x1b[5n", true);
  expect(pacing.incoming("\x1b[0n")).toEqual({ input: "\x1b[0n", drawn: false });
  expect(pacing.incoming("a\x1b[0n")).toEqual({ input: "a", drawn: true });
});
