// Turns what the gate granted into the command line that enforces it.
import { join } from "node:path";
import { bubblewrapOptions } from "./bubblewrap.ts";
import type { CommandRequest } from "./command-request.ts";
import { tempVariables } from "./mac-temp.ts";
import { proxyVariables } from "./proxy-variables.ts";
import { seatbeltOptions } from "./seatbelt.ts";
import type { WorkingSandbox } from "./status.ts";

/** They name sockets and helpers that are out of reach inside. Without them, programs fail sooner and more clearly. */
const OUTSIDE_VARIABLES =
  /^(VSCODE_(IPC|GIT)_.*|(GIT|SSH)_ASKPASS|SSH_AUTH_SOCK|GPG_AGENT_INFO|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR|TMUX|WSL_INTEROP)$/;
/** These tools fail or complain when their cache in the home folder is read-only. */
const CACHES = {
  npm_config_cache: "npm",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  GOCACHE: "go",
  CCACHE_DIR: "ccache",
};

/** The fields of the same names in a `LaunchSpec`. */
export interface ConfinedCommand {
  program: string;
  args: string[];
  env: Record<string, string>;
  sandbox: WorkingSandbox["kind"];
  placeholders: string[];
  shielded: boolean;
}

export function confineCommand(sandbox: WorkingSandbox, request: CommandRequest): ConfinedCommand {
  const temp = request.tempDir;
  const env = Object.fromEntries([
    ...Object.entries(request.env).filter(([name]) => !OUTSIDE_VARIABLES.test(name)),
    ...["TMPDIR", "TMP", "TEMP"].map((name) => [name, temp]),
    ...proxyVariables(request, sandbox.kind),
  ]);
  const caches = Object.entries(CACHES).map(([name, folder]) => [name, join(temp, ".cache", folder)]);
  const inner = Object.entries<string>({ ...Object.fromEntries(caches), ...request.innerEnv });
  const launcher = { program: sandbox.program, env, sandbox: sandbox.kind };

  if (sandbox.kind === "seatbelt") {
    const variables = [...tempVariables(request), ...inner].map(([name, value]) => `${name}=${value}`);
    const args = [...seatbeltOptions(request), "/usr/bin/env", "--", ...variables, ...request.argv];
    return { ...launcher, args, placeholders: [], shielded: false };
  }
  const { options, placeholders } = bubblewrapOptions(request, sandbox.mountsProc);
  const reset = request.pty && sandbox.signalReset ? [sandbox.signalReset, "--default-signal=INT,QUIT"] : [];
  const args = [...options, ...inner.flatMap((pair) => ["--setenv", ...pair]), "--", ...reset, ...request.argv];
  const [program = "", ...before] = [...(request.loopback?.enter ?? []), sandbox.program];
  return { ...launcher, program, args: [...before, ...args], placeholders, shielded: reset.length > 0 };
}
