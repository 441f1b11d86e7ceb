import { expect, test } from "vitest";
import { FULL, shellApp } from "../shell/support.ts";

test("4 MiB of input reaches a program, and 16 MiB is refused", async () => {
  const { app, workspace } = await shellApp();
  let output = "";
  const handle = await app.terminals.processes.launch({
    owner: { kind: "plugin", id: "test" },
    title: "count",
    run: ["wc", "-c"],
    cwd: workspace,
    grant: { ...(await app.boundary()), ...FULL, network: false },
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
