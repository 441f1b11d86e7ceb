import { mkdirSync, writeFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { unpack } from "../../src/plugins/install/archive.ts";
import { FolderWatch } from "../../src/plugins/install/folder-watch.ts";
import { downloadRepository } from "../../src/plugins/install/github.ts";
import { readManifest } from "../../src/plugins/install/manifest.ts";
import { installWorld, mockServer, scratchFolder, zipOf } from "../plugins/install/support.ts";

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

test.each([100, 1_000])("of a repository's %i plugins, the first 100 are offered", async (length) => {
  const ids = Array.from({ length }, (_, index) => `p${1000 + index}`);
  const files = Object.fromEntries(ids.map((id) => [`.outrigger/plugins/${id}/index.ts`, ""]));
  const world = await installWorld({ files });
  expect((await world.operations().list()).map(({ id }) => id)).toEqual(ids.slice(0, 100));
  expect(world.notifications).toEqual(length > 100 ? [expect.stringContaining("Only the first 100")] : []);
});

test("of 3,000 folders, a save is seen in the 1,000th, and no more are watched", async () => {
  const root = scratchFolder();
  const folders = Array.from({ length: 3_000 }, (_, index) => join(root, String(index)));
  for (const folder of folders) mkdirSync(folder);
  const onChange = vi.fn();
  const warn = vi.fn();
  const watch = new FolderWatch(onChange, warn);
  onTestFinished(() => watch.dispose());
  watch.set(folders);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining("Only 1000 folders"));
  // That an event never comes cannot be waited for.
  expect(watch).toHaveProperty("watchers.length", 1_000);
  writeFileSync(join(folders[999], "index.ts"), "");
  await expect.poll(() => onChange.mock.calls.length).toBeGreaterThan(0);
});

test("a download may take just under 10 minutes, and is given up after that", async () => {
  const { url, routes } = await mockServer();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const taking = async (ms: number) => {
    const asked = new Promise<ServerResponse>((resolve) => (routes["/repos/a/b/tarball"] = resolve));
    const outcome = downloadRepository(url, "a/b", undefined).then(String, ({ message }) => message);
    const response = await asked;
    // Bytes keep coming, so that only the limit on the whole can end it.
    for (let left = ms; left > 0; left -= 60_000) {
      await new Promise((resolve) => response.write(".", () => setImmediate(() => setImmediate(resolve))));
      vi.advanceTimersByTime(Math.min(left, 60_000));
    }
    response.end("end");
    return outcome;
  };
  expect(await taking(599_999)).toBe("..........end");
  expect(await taking(600_000)).toMatch(/github:a\/b could not be downloaded.*did not finish in 10 minutes/);
});
