import { reach } from "../disk/copy-paths.ts";
import { resolveLinks } from "../disk/paths.ts";
import { AGENT_PTY, type ProcessInfo } from "../protocol/terminal-host.ts";
import type { Launcher } from "../shell/launcher.ts";
import type { Workspace } from "../workspace/workspace.ts";

/**
 * The user's shell in a side chat's copy. Where the copy is mounted it runs in the sandbox, since only there does the copy
 * have its dependencies. It has the machine's network, and ends with the side chat.
 */
export async function openInCopy(
  launcher: Launcher,
  workspace: Workspace,
  { title, program }: { title: string; program: string },
): Promise<ProcessInfo> {
  const boundary = await workspace.boundary();
  const { copy } = boundary;
  const confined = workspace.trusted() ? "workspace-write" : "read-only";
  const writable = copy?.trees.map(({ path }) => path);
  return launcher.startCommand({
    owner: { kind: "user", id: "shell" },
    title,
    run: [program],
    cwd: await reach(copy, await resolveLinks(workspace.cwd)),
    grant: { ...boundary, writable, access: copy?.mounted ? confined : "danger-full-access", network: true },
    membership: { key: workspace.id },
    pty: AGENT_PTY,
    stdin: true,
  });
}
