import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ChatShell } from "../../src/shell/chat-shell.ts";
import { loopbackServer } from "../plugins/host/support.ts";
import { FULL, shellApp } from "../shell/support.ts";
import { writeFiles } from "../support/app.ts";

test("4 MiB of input reaches a program, and 16 MiB is refused", async () => {
  const { app, workspace } = await shellApp();
  let output = "";
  const handle = await app.terminals.processes.launch({
    owner: { kind: "plugin", id: "test" },
    title: "count",
    run: ["wc", "-c"],
    cwd: workspace,
    grant: { ...(await app.workspace.boundary()), ...FULL, network: false },
    onOutput: (text) => (output += text),
  });
  await expect(handle.write("x".repeat(16 * 2 ** 20))).rejects.toThrow("At most 4 MiB of input");
  await handle.write("x".repeat(4 * 2 ** 20), { eof: true });
  await handle.exit;
  expect(Number(output)).toBe(4 * 2 ** 20);
});

test("a command of 500 KiB runs", async () => {
  const { shell } = await shellApp();
  expect(await shell(`: ${"x".repeat(500 * 1024)}; echo $((6 * 7))`)).toMatch(/^42$/m);
});

test("200 finished processes stay in the list, and further ones push out the oldest", async () => {
  const { app, workspace } = await shellApp();
  const grant = { ...(await app.workspace.boundary()), ...FULL, network: false };
  const launch = { owner: { kind: "plugin", id: "test" }, title: "true", run: ["true"], cwd: workspace, grant };
  const ids: string[] = [];
  const listedAfter = async (count: number) => {
    while (ids.length < count) {
      const handle = await app.terminals.processes.launch({ ...launch, onOutput() {} });
      await handle.exit;
      ids.push(handle.id);
    }
    return new Set((await app.terminals.list()).map(({ id }) => id));
  };
  expect(await listedAfter(200)).toEqual(new Set(ids));
  await listedAfter(400);
  await expect.poll(() => listedAfter(400)).toEqual(new Set(ids.slice(200)));
});

test("a chat's commands are kept for 29 days, and not for 31 or 300", async () => {
  const { shell, storage } = await shellApp();
  const folders = [29, 31, 300].map((days) => {
    const folder = join(storage, "terminals/chats", `aged-${days}`);
    writeFiles(folder, { "a-1.log": "output" });
    const then = new Date(Date.now() - days * 86_400_000);
    utimesSync(folder, then, then);
    return folder;
  });
  await shell("true");
  await expect.poll(() => folders.map((folder) => existsSync(folder))).toEqual([true, false, false]);
});

test("a poll may wait 599 s, and one that asks for a year gets 600 s", async () => {
  const { start, act } = await shellApp();
  const id = await start("cat");
  // The wait is kept in the terminal host, whose clock a test cannot move.
  const read = vi.spyOn(ChatShell.prototype, "read");
  onTestFinished(() => read.mockRestore());
  await act("write", id, { data: "", eof: true });
  const granted = async (waitMs: number) => {
    read.mockClear();
    expect(await act("poll", id, { waitMs })).toMatch(/^exit 0/);
    return read.mock.calls[0][1].waitMs;
  };
  expect([await granted(599_000), await granted(365 * 86_400_000)]).toEqual([599_000, 600_000]);
});

test("a remote reply of 32 MiB is taken, and an endless one is refused", async () => {
  let endless = false;
  const { url } = await loopbackServer((_request, response) => {
    if (!endless) return void response.end(JSON.stringify({ exitCode: 0, stdout: "done" }).padEnd(32 * 2 ** 20));
    const more = () => response.write(Buffer.alloc(2 ** 20, " "));
    response.on("drain", more);
    more();
  });
  const { shell } = await shellApp({ settings: { "shell.mode": "remote", "shell.remoteUrl": url } });
  expect(await shell("true")).toMatch(/^exit 0\ndone/);
  endless = true;
  expect(await shell("true")).toContain("its reply is larger than 32 MiB");
});
