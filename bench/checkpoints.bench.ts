// What finding a command's changes costs, beside `git status` of the same tree.
import { execFile, execFileSync } from "node:child_process";
import { lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { cleanEnv, makeFolders, startApp } from "../test/support/app.ts";
import { compare, report, timed } from "./support.ts";

const IGNORED_FILES = 50_000;
const pathOf = (at: number) => `packages/p${Math.floor(at / 1000)}/src/d${Math.floor(at / 10) % 100}/file${at}.ts`;

/** Packed, as a clone is, with ten files in each folder. */
function makeRepository(cwd: string, env, count: number) {
  const file = (path: string, text: string) => `M 644 inline ${path}\ndata ${text.length}\n${text}\n`;
  const files = Array.from({ length: count }, (_, at) => file(pathOf(at), `export const v${at} = ${at};\n`.repeat(20)));
  const input = `commit refs/heads/main\ncommitter A <a@example.com> 1 +0000\ndata 0\n${file(".gitignore", "node_modules\n")}${files.join("")}`;
  const script = "git init -qb main && git fast-import --quiet && git reset -q --hard && sleep 1.1 && git status";
  execFileSync("bash", ["-c", script], { cwd, env, input });
  for (let at = 0; at < IGNORED_FILES; at++) {
    const folder = join(cwd, "node_modules", `m${Math.floor(at / 10)}`);
    if (at % 10 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${at}.js`), "");
  }
}

function bareWalk(folder: string) {
  for (const name of readdirSync(folder)) {
    const path = `${folder}/${name}`;
    if (lstatSync(path).isDirectory()) bareWalk(path);
  }
}

async function longestStall(work: () => Promise<unknown>): Promise<number> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await sleep(5);
  await work();
  await sleep(5);
  delays.disable();
  return delays.max / 1e6;
}

for (const count of [20_000, 200_000]) {
  const { base, home, workspace } = makeFolders();
  const env = cleanEnv(home);
  makeRepository(workspace, env, count);
  const world = await startApp({ base });
  const { checkpoints } = world.app.workspace;
  const name = (what: string) => `${count.toLocaleString("en")} files, ${what}`;
  const status = () => timed(() => promisify(execFile)("git", ["status", "--porcelain"], { cwd: workspace, env }));
  const run = (command: string) => world.callTool("shell", { command, yieldMs: 120_000 });
  const against = "git status";

  const first = await compare(5, () => checkpoints.rest().then(() => timed(() => checkpoints.prepare())), status);
  report(name("first checkpoint"), { ...first, against, maxRatio: 2 });
  const walk = await compare(3, () => timed(() => bareWalk(join(workspace, "packages"))), status);
  report(name("only readdir and lstat of each file in Node"), { ...walk, against });

  const ask = () => {
    world.model.script("Hello.");
    return timed(() => world.chat.send({ text: "Hello?" }));
  };
  await ask();
  const cold = () => checkpoints.rest().then(ask);
  const asked = await compare(5, cold, () => checkpoints.prepare().then(ask));
  report(name("a reply during the first checkpoint"), { ...asked, against: "after it", maxExtra: 50 });

  let edits = 0;
  const edit = () => timed(() => run(`echo >> ${pathOf(edits++)}`));
  async function unwatchedEdit() {
    checkpoints.watch = async () => ({ end: async () => {} });
    return edit().finally(() => delete checkpoints.watch);
  }
  await edit();
  const added = await compare(15, async () => (await edit()) - (await unwatchedEdit()), status);
  report(name("time added to a command that changes one file"), { ...added, against, maxRatio: 0.5 });

  const stalls = {
    "a first checkpoint and a command": () => checkpoints.rest().then(edit),
    "a command that changes 3,000 files": () => run("find packages/p[3-5] -type f | xargs sed -i 1s/const/let/"),
    "a listing, a mention and suggestions": async () => {
      await world.callTool("search", {});
      await world.app.files.attach(world.app.workspace, "packages/");
      await world.app.files.suggest(world.app.workspace, "pfile9");
    },
  };
  for (const [what, work] of Object.entries(stalls)) {
    const idle = await longestStall(() => sleep(500));
    const ours = await longestStall(work);
    report(name(`longest stall in ${what}`), {
      ours,
      baseline: idle,
      against: "idle",
      maxExtra: Math.floor(50 - idle),
    });
  }
  await world.close();
  rmSync(base, { recursive: true, force: true });
}
