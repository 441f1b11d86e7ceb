// The agent's shell against a raw spawn, and its cost under a flood.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { pathToFileURL } from "node:url";
import { startApp } from "../test/support/app.ts";
import { compare, installPeer, report, timed } from "./support.ts";

const RUNS = 300;
const world = await startApp();
const { app, ports, workspace } = world;
const tool = app.terminals.tools().find(({ name }) => name === "shell");
const permit = app.permitFor("benchmark");

/** A whole call as the agent makes it: arguments, gate, command, result. */
async function shell(command: string, more = {}): Promise<string> {
  const access = ports.settings.get("access");
  const context = {
    chatId: world.chat.id,
    workspace: app.workspace,
    cwd: workspace,
    access,
    signal: new AbortController().signal,
    progress() {},
  };
  const prepared = await tool.prepare({ command, yieldMs: 120_000, ...more }, context);
  const { text } = await prepared.run(await permit(prepared.need));
  if (!text.startsWith("exit 0")) throw new Error(text);
  return text;
}

async function raw(program: string, args: string[]): Promise<void> {
  const child = spawn(program, args, { cwd: workspace, env: ports.env, stdio: ["ignore", "pipe", "pipe"] });
  child.stdout.resume();
  child.stderr.resume();
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`${program} ended with ${code}.`);
}

async function against(name: string, what: string, baseline: () => Promise<unknown>, maxRatio: number) {
  const sides = [() => timed(() => shell("true")), () => timed(baseline)] as const;
  await compare(30, ...sides);
  report(name, { ...(await compare(RUNS, ...sides)), against: what, maxRatio });
}

async function againstEliza() {
  const folder = installPeer("@elizaos/plugin-shell", "2.0.0-alpha.537");
  // With the real home, its bash would read the .bashrc of whoever runs this.
  Object.assign(process.env, ports.env, { SHELL_ALLOWED_DIRECTORY: workspace, LOG_LEVEL: "error" });
  const { ShellService } = await import(pathToFileURL(join(folder, "dist/index.js")).href);
  const service = new ShellService();
  const exec = async () => {
    const result = await service.exec("true", {});
    if (result.exitCode !== 0) throw new Error(JSON.stringify(result));
  };
  await against("shell true, unconfined", "elizaOS's ShellService", exec, 1);
}

/** The peak memory of the host and of this process, which stands for the extension host, and this one's delay. */
async function flood(megabytes: number, pty: boolean) {
  const { pid } = JSON.parse(readFileSync(join(world.storage, "terminals/hosts", `${ports.windowId}.json`), "utf8"));
  let peak = 0;
  const sample = async () => {
    const ps = spawn("ps", ["-o", "rss=", "-p", String(pid)]);
    peak = Math.max(peak, (Number((await ps.stdout.toArray()).join("")) * 1024 + process.memoryUsage.rss()) / 1e6);
  };
  const sampler = setInterval(sample, 200);
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  const ms = await timed(() => shell(`${floodOf(megabytes)}; echo END`, { pty }));
  delay.disable();
  clearInterval(sampler);
  await sample();
  return { ms, peak, p99: delay.percentile(99) / 1e6 };
}

const floodOf = (megabytes: number) => `yes '${"a line of a build log ".repeat(3)}' | head -c ${megabytes}000000`;

try {
  await ports.settings.update("access", "danger-full-access");
  await against("shell true, unconfined", "raw spawn", () => raw("bash", ["-c", "true"]), 1.5);
  const tenth = await flood(100, false);
  const whole = await flood(1_000, false);
  const rawMs = await timed(() => raw("bash", ["-c", floodOf(1_000)]));
  report("1 GB of output", { ours: whole.ms, baseline: rawMs, against: "read and dropped" });
  report("1 GB, peak memory", { ours: whole.peak, baseline: tenth.peak, against: "100 MB", unit: "MB", maxRatio: 1.2 });
  report("1 GB, event-loop delay at p99", { ours: whole.p99, baseline: 50, against: "limit", maxRatio: 1 });
  const onPty = await flood(100, true);
  report("100 MB on a PTY, peak memory", { ours: onPty.peak, baseline: tenth.peak, against: "on pipes", unit: "MB" });
  report("100 MB on a PTY, event-loop delay at p99", { ours: onPty.p99, baseline: 50, against: "limit", maxRatio: 1 });
  await againstEliza();
} finally {
  await world.close();
}
