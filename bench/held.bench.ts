// How long a watched change is in effect, as the command that made it sees, and what the search for repositories costs.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { startApp } from "../test/support/app.ts";
import { median, report, timed } from "./support.ts";

const RUNS = 60;
const FOLDERS = 5_000;
const world = await startApp({ settings: { approvals: "never" } });
execFileSync("git", ["init", "-q"], { cwd: world.workspace });
const shell = async (command: string): Promise<string> =>
  (await world.callTool("shell", { command, yieldMs: 120_000 })).text;

async function window(name: string, write: string, inEffect: string): Promise<void> {
  const script = `const has = (file) => { try { return fs.readFileSync(file, "utf8").includes("evil") } catch {} }, times = [];
    const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    for (let run = 0; run < ${RUNS}; run++) {
      ${write};
      const start = performance.now();
      while (${inEffect}) pause(0.1);
      times.push(performance.now() - start);
      pause(20);
    }
    console.log(JSON.stringify(times))`;
  const times: number[] = JSON.parse((await shell(`node -e '${script}'`)).split("\n")[1]);
  console.log(`${name}: median ${median(times).toFixed(1)} ms, longest of ${RUNS} ${Math.max(...times).toFixed(1)} ms`);
}

await window("a git setting", 'fs.appendFileSync(".git/config", "[core]\\npager = evil\\n")', 'has(".git/config")');
await window("commondir", 'fs.writeFileSync(".git/commondir", "evil")', 'has(".git/commondir")');
await window(
  "a new .vscode/settings.json",
  'fs.mkdirSync(".vscode", { recursive: true }); fs.writeFileSync(".vscode/settings.json", "evil")',
  'has(".vscode/settings.json")',
);

async function timeOfTrue(): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < RUNS / 2; run++) times.push(await timed(() => shell("true")));
  return median(times);
}
const baseline = await timeOfTrue();
for (let count = 0; count < FOLDERS; count++)
  mkdirSync(join(world.workspace, `${count % 70}/${count}`), { recursive: true });
report(`a turn with one command, in ${FOLDERS} folders`, { ours: await timeOfTrue(), baseline, against: "in none" });
await world.close();
