import { expect, test } from "vitest";
import { unpack } from "../../src/plugins/install/archive.ts";
import { readManifest } from "../../src/plugins/install/manifest.ts";
import { scratchFolder, zipOf } from "../plugins/install/support.ts";

test("an archive may be 64 levels deep, and not 1,000", async () => {
  const nested = (depth: number) =>
    unpack(zipOf({ [`${"d/".repeat(depth - 1)}file`]: "" }), { label: "it.zip", folder: scratchFolder() });
  await nested(64);
  await expect(nested(1_000)).rejects.toThrow("is more than 64 folders deep");
});

test("a package.json may have 1 MiB, and not 20", async () => {
  const ofSize = (bytes: number) =>
    readManifest(scratchFolder({ "index.ts": "", "package.json": "{}".padEnd(bytes) }), "the plugin", "demo");
  expect((await ofSize(2 ** 20)).id).toBe("demo");
  await expect(ofSize(20 * 2 ** 20)).rejects.toThrow("is larger than 1 MiB");
});
