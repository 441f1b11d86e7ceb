// The terminal host's memory: what closed terminals leave, and busy ones beside the editor's own PTY host.
import { execFileSync } from "node:child_process";
import { delay } from "../src/base/async.ts";
import { startApp, writeFiles } from "../test/support/app.ts";
import { startEditor } from "../test/support/editor.ts";
import { openAndClose, probeHostMemory } from "../test/support/host-memory.ts";
import { compare, report } from "./support.ts";

const BUSY = 20;

async function closed(): Promise<void> {
  const world = await startApp();
  try {
    const held = await probeHostMemory(world);
    await world.app.terminals.processes.ptyProblem();
    const fresh = await held();
    await openAndClose(world, 2);
    const idle = await held();
    await openAndClose(world, 220);
    const name = "Heap and buffers after 220 terminals have closed";
    const ours = await held();
    report(name, { ours, baseline: idle, against: "idle after two", unit: "MB", maxRatio: 1.2 });
    report(name, { ours, baseline: fresh, against: "never used", unit: "MB" });
  } finally {
    await world.close();
  }
}

const field = (name: string, pid: number): number =>
  Number(execFileSync("ps", ["-o", `${name}=`, "-p", String(pid)], { encoding: "utf8" }));

async function busy(): Promise<void> {
  const editor = await startEditor({ editorSettings: { "terminal.integrated.shellIntegration.enabled": false } });
  try {
    // Each fills its scrollback, and then prints 100 coloured lines a second.
    const lines = (count: number) => `printf '\\e[32mok\\e[m %070d\\n' {1..${count}}`;
    const work = `${lines(2_000)}; echo $PPID >>hosts; while sleep 0.5; do ${lines(50)}; done`;
    writeFiles(editor.home, { ".bash_profile": `${work}\n` });
    writeFiles(editor.workspace, { hosts: "" });
    const hosts = (): number[] => editor.read("hosts").split("\n").filter(Boolean).map(Number);
    const builtIn = () => editor.vscode((vscode) => void vscode.window.createTerminal("built-in", "/bin/bash", ["-l"]));
    const tab = () => editor.command("outrigger.terminal.open", { target: "shell" });
    for (const [index, open] of [builtIn, tab].entries()) {
      await Promise.all(Array.from({ length: BUSY }, open));
      while (hosts().length < (index + 1) * BUSY) await delay(100);
    }
    const resident = (pid: number) => () => delay(500).then(() => field("rss", pid) / 1_024);
    const [theirs, ours] = new Set(hosts());
    const sizes = await compare(21, resident(ours), resident(theirs));
    report(`Resident memory with ${BUSY} busy terminals`, {
      ...sizes,
      against: "the editor's PTY host",
      unit: "MB",
      maxRatio: 1,
    });
    await editor.command("workbench.action.terminal.killAll");
  } finally {
    await editor.close();
  }
}

await closed();
await busy();
