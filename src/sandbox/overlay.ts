// An overlay shows a folder of the workspace in a copy at no cost, and keeps what is written to it in the copy.
import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { tryLaunch } from "./probe.ts";
import type { SandboxStatus } from "./status.ts";

/** Each mount needs a work folder of its own: the kernel empties it, which would break a command that still runs. */
export function overlayOptions(lower: string, upper: string, scratch: string): string[] {
  mkdirSync(scratch, { recursive: true });
  return ["--overlay-src", lower, "--overlay", upper, mkdtempSync(join(scratch, "w")), lower];
}

/** It takes bubblewrap 0.11, Linux 5.11, and file systems that allow it, so only a launch can tell. */
export async function canOverlay(
  sandbox: SandboxStatus,
  env: NodeJS.ProcessEnv,
  lower: string,
  scratch: string,
): Promise<boolean> {
  if (sandbox.kind !== "bubblewrap") return false;
  const upper = join(scratch, "probe");
  mkdirSync(upper, { recursive: true });
  const apart = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/"];
  const args = [...apart, ...overlayOptions(lower, upper, scratch), "/bin/sh", "-c", 'test -w "$0"', lower];
  return (await tryLaunch(sandbox.program, args, env)) === undefined;
}
