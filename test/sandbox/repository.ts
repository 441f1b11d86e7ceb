import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { shellApp } from "../shell/support.ts";
import { writeFiles } from "../support/app.ts";

export const GITCONFIG = `[user]
\tname = t
\temail = t@example.invalid
[init]
\tdefaultBranch = main
[protocol "file"]
\tallow = always
`;
export const REPOSITORY = "git init -q . && echo a > a && git add -A && git commit -qm a";

/** The product on a workspace that `setUp` has prepared outside the sandbox. */
export async function repositoryApp(setUp = REPOSITORY, options: any = {}, start: any = shellApp) {
  const world: Awaited<ReturnType<typeof shellApp>> = await start(options);
  writeFiles(world.home, { ".gitconfig": GITCONFIG, ...options.home });
  /** As the user's own terminal would run it. */
  const outside = (script: string): string =>
    execFileSync("bash", ["-ec", script], {
      cwd: world.workspace,
      env: world.ports.env,
      encoding: "utf8",
      stdio: "pipe",
    });
  outside(setUp);
  return Object.assign(world, {
    outside,
    has: (name: string) => existsSync(join(world.workspace, name)),
    question: () => vi.waitUntil(() => world.chat.state.approvals[0], { timeout: 30_000, interval: 20 }),
    notes: () => world.chat.state.queue.map(({ note }) => note?.text).join("\n"),
  });
}
