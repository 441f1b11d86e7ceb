import { expect, test } from "vitest";
import { toolGatherer } from "../../src/tools/gather.ts";

test("a taken name and a failing part each cost only their own tools, and are reported once", async () => {
  const [read, otherRead, extra] = [{ name: "read" }, { name: "read", other: true }, { name: "extra" }];
  const parts = [
    { tools: () => [read] },
    { tools: () => Promise.reject(new Error("Broken.")) },
    { tools: () => [otherRead, extra] },
  ];
  const said: string[] = [];
  const gather = toolGatherer(() => parts, { notify: (_, message) => said.push(message) });
  await gather();
  expect(await gather()).toEqual([read, extra]);
  expect(said).toEqual([expect.stringMatching(/Broken/), expect.stringMatching(/named read.*left out/)]);
});
