import { spawnSync } from "node:child_process";
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { WindowClaim } from "../../src/disk/window-claim.ts";
import { makeFolders } from "../support/app.ts";
import { root } from "../support/paths.ts";

function windows() {
  const { base, storage } = makeFolders();
  onTestFinished(() => rmSync(base, { recursive: true }));
  const withTerminals = new Set<string>();
  const open = (folder = "/projects/demo", pid = process.pid) => {
    const claim = new WindowClaim(storage, folder, pid);
    claim.inherit((id) => withTerminals.has(id));
    return { id: claim.hold(), close: () => claim.dispose() };
  };
  return { open, storage, withTerminals };
}

test("a reloaded window gets its own id back, not that of an open window or of one closed earlier", () => {
  const { open } = windows();
  const [first, second, third] = [open(), open(), open()];
  expect(new Set([first.id, second.id, third.id]).size).toBe(3);
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  third.close();
  vi.advanceTimersByTime(5_000);
  second.close();
  expect([first.id, second.id, third.id]).not.toContain(open("/projects/other").id);
  expect(open().id).toBe(second.id);
});

test("of two windows that left together, the one with terminals comes back", () => {
  const { open, withTerminals } = windows();
  const [busy, idle] = [open(), open()];
  withTerminals.add(busy.id);
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  busy.close();
  vi.advanceTimersByTime(2_000);
  idle.close();
  expect(open().id).toBe(busy.id);
});

test("a window whose process died gets its id back", () => {
  const { open } = windows();
  const crashed = open(undefined, spawnSync(process.execPath, ["-v"]).pid);
  expect(open().id).toBe(crashed.id);
});

test("a claim of version 1 is taken up, and a store that cannot be written still gives an id", () => {
  const { open, storage } = windows();
  cpSync(join(root, "test/fixtures/window-claims"), join(storage, "windows"), { recursive: true });
  expect(open().id).toBe("0123456789ab");
  writeFileSync(join(storage, "file"), "");
  expect(new WindowClaim(join(storage, "file"), "").hold()).toMatch(/^[0-9a-f]{12}$/);
});
