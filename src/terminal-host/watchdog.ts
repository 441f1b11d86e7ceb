import { spawn } from "node:child_process";
import { rm } from "node:fs/promises";
import { removeIfEmpty } from "./placeholders.ts";
import { endTree } from "./tree.ts";

/** All that a host would leave behind. */
export interface Remains {
  pids: number[];
  /** Finds what the agent's and plugins' commands detached. */
  marked: { prefix: string; since: number };
  placeholders: string[];
  folder: string;
}

export async function sweep({ pids, marked, placeholders, folder }: Remains): Promise<void> {
  await endTree({ roots: pids, marked, hangUp: true });
  placeholders.forEach(removeIfEmpty);
  await rm(folder, { recursive: true, force: true, maxRetries: 2 }).catch(() => {});
}

/** A shell that sleeps until the host's end of its input closes, as it does even on KILL, and then sweeps up. */
export function startWatchdog(): { update(remains: Remains): void; dismiss(): void } {
  // On Windows a job object ends a process's children with it.
  if (process.platform === "win32") return { update() {}, dismiss() {} };
  const script = 'while IFS= read -r line; do last=$line; done; exec "$@" "$last"';
  const shell = spawn("/bin/sh", ["-c", script, "outrigger-watchdog", process.execPath, __filename, "sweep"], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  shell.on("error", () => {}).stdin.on("error", () => {});
  return {
    update: (remains) => void shell.stdin.write(`${JSON.stringify(remains)}\n`),
    dismiss: () => void shell.kill("SIGKILL"),
  };
}
