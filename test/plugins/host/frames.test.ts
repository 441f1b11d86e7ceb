import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeFrameHead, FrameReader } from "../../../src/plugins/protocol/frames.ts";
import { Peer } from "../../../src/plugins/protocol/peer.ts";

const limits = { jsonBytes: 10_000, payloadBytes: 100 };
const seed = { seed: 5 };

test("frames arrive whole, however the stream is cut", () => {
  const frame = fc.record({ text: fc.string({ unit: "grapheme" }), payload: fc.uint8Array({ maxLength: 100 }) });
  fc.assert(
    fc.property(fc.array(frame), fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 }), (frames, sizes) => {
      const stream = Buffer.concat(
        frames.flatMap(({ text, payload }) => [encodeFrameHead({ text }, payload.length, limits), payload]),
      );
      const seen: unknown[] = [];
      const reader = new FrameReader(limits, (message: any, payload) =>
        seen.push({ ...message, payload: new Uint8Array(payload) }),
      );
      for (let at = 0, turn = 0; at < stream.length; turn++) {
        const end = at + sizes[turn % sizes.length];
        reader.push(stream.subarray(at, end));
        at = end;
      }
      expect(seen).toEqual(frames);
    }),
    seed,
  );
});

test("any frame is either handled or named as broken", () => {
  const field = fc.oneof(
    fc.jsonValue({ maxDepth: 1 }),
    fc.integer({ min: -1, max: 2 }),
    fc.constant([null]),
    fc.constant("m"),
  );
  const fields = Object.fromEntries(
    ["id", "method", "args", "context", "bytesAt", "reply", "error"].map((key) => [key, field]),
  );
  const message = fc.oneof(fc.jsonValue(), fc.record(fields, { requiredKeys: [] }));
  const bytes = fc.oneof(
    message.map((value) => encodeFrameHead(value as object, 0, limits)),
    fc.uint8Array({ minLength: 8 }),
  );
  fc.assert(
    fc.property(bytes, (chunk) => {
      const peer = new Peer({ write() {} }, { incoming: limits, outgoing: limits }, () => {});
      try {
        peer.receive(Buffer.from(chunk));
      } catch (error: any) {
        expect(["bad-frame", "too-large"]).toContain(error.code);
      }
    }),
    { ...seed, numRuns: 1000 },
  );
});
