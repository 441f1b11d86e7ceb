import { deferred } from "../base/async.ts";
import { codeOf } from "../base/errors.ts";
import type { ProcessInfo } from "../protocol/terminal-host.ts";
import type { HostClient } from "./host-client.ts";
import type { Launcher } from "./launcher.ts";
import type { Exit, Launch, ProcessHandle } from "./processes.ts";
import { requireFolder } from "./programs.ts";

/** Whether a request failed only because no host has the process any more. */
const isGone = (error: unknown): boolean => codeOf(error) === "not-found" || codeOf(error) === "host-died";

export function unlessGone<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error) => (isGone(error) ? undefined : Promise.reject(error)));
}

/** Starts a program for another part of the product, such as a plugin. */
export async function launchWithHandle(client: HostClient, launcher: Launcher, launch: Launch): Promise<ProcessHandle> {
  const { onOutput, ...rest } = launch;
  await requireFolder(launch.cwd);
  const exit = deferred<Exit>();
  const follow = ({ id }: ProcessInfo): void => {
    const watching = client.watch(id, (event) => {
      if (event.event === "output") onOutput?.(event.text, event.stream);
      if (event.event !== "changed" || !event.info.end) return;
      const { code, signal, timedOut } = event.info.end;
      watching.dispose();
      exit.resolve({ code, signal, timedOut });
    });
  };
  const { id, pid } = await launcher.startCommand({ ...rest, stdin: true, stream: Boolean(onOutput) }, follow);
  return {
    id,
    pid,
    exit: exit.promise,
    async write(text, { eof } = {}) {
      await client.request("input", { id, input: { kind: "text", text, eof } });
    },
    resize: (cols, rows) => client.notify("resize", { id, cols, rows }),
    interrupt: () => client.notify("input", { id, input: { kind: "interrupt" } }),
    stop: () => unlessGone(client.request("stop", { id, reason: "stopped" })),
  };
}
