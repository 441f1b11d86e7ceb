import { execFile } from "node:child_process";
import { codeOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { SandboxStatus } from "./status.ts";

const PROBE_TIMEOUT_MS = 10_000;

/** Resolves with why the launch failed, if it did. */
function tryLaunch(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<string | undefined> {
  return new Promise((resolve) => {
    execFile(program, args, { env, timeout: PROBE_TIMEOUT_MS }, (error, _stdout, stderr) => {
      if (!error) resolve(undefined);
      else resolve(codeOf(error) === "ENOENT" ? "it is not installed" : oneLine(stderr || error.message, 200));
    });
  });
}

export async function probeSandbox(env: NodeJS.ProcessEnv): Promise<SandboxStatus> {
  const base = ["--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"];
  const failure = await tryLaunch("bwrap", [...base, "--proc", "/proc", "/bin/sh", "-c", ":"], env);
  if (!failure) return { kind: "bubblewrap", program: "bwrap", mountsProc: true };
  return { kind: "none", problem: `bubblewrap does not start (${failure}). Install the bubblewrap package.` };
}
