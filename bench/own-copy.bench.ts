// How soon a side chat's own copy of 20,000 files can run a command, with few dependencies and with many.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { startApp, writeFiles } from "../test/support/app.ts";
import { commitAll, git } from "../test/workspace/copy/support.ts";
import { median, report, timed } from "./support.ts";

const RUNS = Number(process.env.RUNS ?? 5);

const tree = (folder: string, count: number) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, at) => [
      `${folder}/p${at % 500}/f${at}.js`,
      `export const n${at} = 1;\n`.repeat(100),
    ]),
  );

const world = await startApp({ files: { ".gitignore": "node_modules\n", ...tree("src", 20_000) } });
const { sideChats } = world.app;
git(world.workspace, "init", "-q", "-b", "main");
git(world.workspace, "config", "gc.auto", "0");
commitAll(world.workspace);
git(world.workspace, "gc", "-q");
// Starts the terminal host.
await world.callTool("shell", { command: "true" });

for (const dependencies of [1_000, 50_000]) {
  writeFiles(world.workspace, tree("node_modules", dependencies));
  const samples = { git: [] as number[], made: [] as number[], ran: [] as number[] };
  for (let run = 0; run < RUNS; run++) {
    const worktree = join(world.base, "worktree");
    samples.git.push(await timed(() => git(world.workspace, "worktree", "add", "-q", "--detach", worktree)));
    const start = performance.now();
    const side = sideChats.fork(world.chat, { ownCopy: true });
    await side.copy?.ready();
    samples.made.push(performance.now() - start);
    await world.callTool("shell", { command: "true" }, side.chat);
    samples.ran.push(performance.now() - start);
    await sideChats.close(side.id, { discard: true });
    rmSync(worktree, { recursive: true });
    git(world.workspace, "worktree", "prune");
  }
  const against = { baseline: median(samples.git), against: "git worktree add" };
  report(`Make a copy, ${dependencies} files in node_modules`, { ours: median(samples.made), ...against });
  report("Until its first command has run", { ours: median(samples.ran), ...against, maxRatio: 1 });
}
await world.close();
