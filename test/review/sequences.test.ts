import { expect, test } from "vitest";
import { reviewSequences } from "../../stress/review-model.ts";

test("no keep, revert or rewind loses the user's text in 150 random sequences", { timeout: 180_000 }, async () => {
  const tally = await reviewSequences(150, 1);
  // Each kind of step must have come up, or the sequences show nothing.
  expect(Object.keys(tally)).toEqual(
    expect.arrayContaining([
      ...["hunks kept", "hunks reverted", "reverts with a named loss", "left: conflict", "left: uncertain"],
      ...["rewinds to an exact tree", "rewinds around the user's work", "undos undone exactly", "undos undone later"],
    ]),
  );
});
