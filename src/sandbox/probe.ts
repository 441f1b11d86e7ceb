// Finds out what confines work on this machine. Launches decide; error text is only passed on to the user.
import { execFile } from "node:child_process";
import { realpath } from "node:fs/promises";
import { lazy } from "../base/async.ts";
import { oneLine } from "../base/text.ts";
import { findExecutables, pathFolders } from "../disk/executables.ts";
import { isInside, resolveLinks } from "../disk/paths.ts";
import type { Check } from "../protocol/doctor.ts";
import type { WindowPorts } from "../protocol/ports.ts";
import type { SandboxStatus } from "./status.ts";

const PROBE_TIMEOUT_MS = 10_000;
const SEATBELT = "/usr/bin/sandbox-exec";
const DO_NOTHING = ["/bin/sh", "-c", ":"];
const NAMESPACES = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev"];

const INSTALL_FIX = "Install the bubblewrap package (such as `sudo apt install bubblewrap`) and reload the window.";
const NAMESPACE_FIX =
  "On Ubuntu 24.04 and later, load its AppArmor profile: `sudo apt install apparmor-profiles && " +
  "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && " +
  "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`. " +
  "In a container, allow user namespaces (for Docker, `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`). " +
  "Then reload the window.";

/** Resolves with why the launch failed, if it did. */
export function tryLaunch(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<string | undefined> {
  return new Promise((resolve) => {
    execFile(program, args, { env, timeout: PROBE_TIMEOUT_MS, killSignal: "SIGKILL" }, (error, _stdout, stderr) => {
      if (!error) resolve(undefined);
      else resolve(error.killed ? "it did not answer" : oneLine(stderr || `exit ${error.code}`, 160));
    });
  });
}

/** A program in the workspace is passed over: a confined command could have put it there. */
async function findTrusted(name: string, env: NodeJS.ProcessEnv, workspace: readonly string[]) {
  const roots = await Promise.all(workspace.map(resolveLinks));
  for (const path of await findExecutables([name], pathFolders(env))) {
    const real = await realpath(path);
    if (roots.some((root) => root !== "/" && isInside(root, real))) continue;
    return { path, real };
  }
  return undefined;
}

async function probeSignalReset(env: NodeJS.ProcessEnv, workspace: readonly string[]): Promise<string | undefined> {
  // Not the real path: one binary may stand for many programs, and goes by the name that it is called by.
  const program = (await findTrusted("env", env, workspace))?.path;
  return program && !(await tryLaunch(program, ["--default-signal=INT", ...DO_NOTHING], env)) ? program : undefined;
}

async function probeBubblewrap(env: NodeJS.ProcessEnv, workspace: readonly string[]): Promise<SandboxStatus> {
  const program = (await findTrusted("bwrap", env, workspace))?.real;
  if (!program) return { kind: "none", problem: `bubblewrap (bwrap) is not on PATH. ${INSTALL_FIX}` };
  const launch = (proc: string) => tryLaunch(program, [...NAMESPACES, proc, "/proc", ...DO_NOTHING], env);
  const [withProc, signalReset] = await Promise.all([launch("--proc"), probeSignalReset(env, workspace)]);
  // Many containers allow namespaces and refuse only a new /proc.
  const failure = withProc && (await launch("--tmpfs"));
  if (failure) return { kind: "none", problem: `bubblewrap does not start (${failure}). ${NAMESPACE_FIX}` };
  const nsenter = (await findTrusted("nsenter", env, workspace))?.path;
  return { kind: "bubblewrap", program, mountsProc: !withProc, signalReset, nsenter };
}

async function probeSeatbelt(env: NodeJS.ProcessEnv): Promise<SandboxStatus> {
  const failure = await tryLaunch(SEATBELT, ["-p", "(version 1)(allow default)(deny network*)", ...DO_NOTHING], env);
  if (!failure) return { kind: "seatbelt", program: SEATBELT };
  const fix = "Sandboxes do not nest on macOS: start the editor outside any other sandbox.";
  return { kind: "none", problem: `sandbox-exec does not start (${failure}). ${fix}` };
}

export async function probeSandbox(
  env: NodeJS.ProcessEnv,
  workspace: readonly string[] = [],
  platform: NodeJS.Platform = process.platform,
): Promise<SandboxStatus> {
  if (platform === "linux") return probeBubblewrap(env, workspace);
  if (platform === "darwin") return probeSeatbelt(env);
  return {
    kind: "none",
    problem: "Outrigger has one for Linux and macOS only. Open the folder in WSL 2 or a dev container.",
  };
}

export function sandboxCheck(status: SandboxStatus): Check {
  if (status.kind === "none") return { check: "sandbox", ok: false, detail: `There is no sandbox: ${status.problem}` };
  if (status.kind === "bubblewrap" && !status.nsenter) {
    const detail =
      "bubblewrap starts, but nsenter is not on PATH, so commands have no loopback or proxy. Install util-linux and reload the window.";
    return { check: "sandbox", ok: false, detail };
  }
  const caveat =
    status.kind === "bubblewrap" && !status.mountsProc ? " It runs without /proc, which this container refuses." : "";
  return { check: "sandbox", ok: true, detail: `${status.kind} starts (${status.program}).${caveat}` };
}

/** The user is told once when there is no sandbox. */
export function probeOnFirstUse(ports: WindowPorts): () => Promise<SandboxStatus> {
  return lazy(async () => {
    const status = await probeSandbox(ports.env, ports.workspace.folders());
    const meanwhile = "Until then each command asks first, and a plugin runs only if you trust it.";
    if (status.kind === "none") ports.notify("warning", `There is no sandbox: ${status.problem} ${meanwhile}`);
    return status;
  });
}
