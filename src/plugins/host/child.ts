// A plugin's process and the connection to it.

import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { deferred } from "../../base/async.ts";
import type { ErrorCode } from "../../base/error-code.ts";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import { tail } from "../../base/text.ts";
import type { SandboxStatus } from "../../sandbox/status.ts";
import { CHANNEL_FD } from "../protocol/calls.ts";
import { inMiB, PLUGIN_LIMITS } from "../protocol/limits.ts";
import { FROM_HOST, FROM_PLUGIN, type Incoming, Peer } from "../protocol/peer.ts";
import { confinePlugin, SECCOMP_FD } from "./sandbox.ts";

export const HEAP_LIMIT_FLAG = `--max-old-space-size=${PLUGIN_LIMITS.heapBytes / 2 ** 20}`;
const NODE_FLAGS = [HEAP_LIMIT_FLAG, "--experimental-vm-modules", "--no-warnings"];

export interface ChildPlace {
  distDir: string;
  env: NodeJS.ProcessEnv;
  sandbox: SandboxStatus;
  /** The plugin's folder. */
  dir: string;
  network: boolean;
}

/** Starts Node in a plugin's sandbox, with a socket at `CHANNEL_FD`. `args` default to our runtime. */
export function spawnConfined({ distDir, env, sandbox, dir, network }: ChildPlace, args?: string[]): ChildProcess {
  if (!existsSync(dir)) throw new OutriggerError("bad-plugin", `The plugin's folder ${dir} is gone. Install it again.`);
  const runtimeDir = realpathSync.native(join(distDir, "plugin-runtime"));
  const electron = process.versions.electron !== undefined;
  const confined = confinePlugin(
    {
      runtime: realpathSync.native(process.execPath),
      electron,
      args: args ?? [...NODE_FLAGS, join(runtimeDir, "main.js")],
      readable: [runtimeDir, dir],
      cwd: dir,
      network,
    },
    sandbox,
  );
  const child = spawn(confined.file, confined.args, {
    cwd: dir,
    env: {
      // Windows starts nothing without it.
      SystemRoot: env.SystemRoot,
      LANG: env.LANG,
      TZ: Intl.DateTimeFormat().resolvedOptions().timeZone,
      ELECTRON_RUN_AS_NODE: electron ? "1" : undefined,
    },
    stdio: ["ignore", "pipe", "pipe", "pipe", confined.seccomp ? "pipe" : "ignore"],
    windowsHide: true,
  });
  if (!child.stdio) {
    // The cause is thrown below.
    child.on("error", () => {});
    throw new OutriggerError("crashed", "A plugin cannot start: the editor has run out of file descriptors.");
  }
  // A sandbox that ends before it reads the filter is reported as a crash.
  if (confined.seccomp) (child.stdio[SECCOMP_FD] as Socket).on("error", () => {}).end(confined.seccomp);
  return child;
}

export interface ChildListener {
  onRequest(request: Incoming): unknown;
  onOutput(text: string, stream: "stdout" | "stderr"): void;
}

export class Child {
  readonly peer: Peer;
  private readonly channel: Socket;
  private readonly closed = deferred<Error>();
  /** Resolves with the cause, once the process is gone. Pending calls have been rejected with it. */
  readonly ended = this.closed.promise;
  private cause: Error | undefined;
  private stderr = "";
  private draining: Promise<void> | undefined;

  constructor(
    private readonly process: ChildProcess,
    private readonly name: string,
    listener: ChildListener,
  ) {
    this.channel = process.stdio[CHANNEL_FD] as Socket;
    const limits = { incoming: FROM_PLUGIN, outgoing: FROM_HOST };
    this.peer = new Peer({ write: (bytes) => this.write(bytes) }, limits, (request) => listener.onRequest(request));
    // A broken connection shows as the end of the process, which says more.
    this.channel.on("error", () => {});
    this.channel.on("data", (chunk) => {
      try {
        this.peer.receive(chunk);
      } catch (error) {
        this.fail("bad-frame", `it broke the protocol. ${messageOf(error)}`);
      }
    });
    for (const stream of ["stdout", "stderr"] as const) {
      process[stream]?.setEncoding("utf8").on("data", (text: string) => {
        if (this.cause) return;
        if (stream === "stderr") this.stderr = tail(this.stderr + text, PLUGIN_LIMITS.stderrTailBytes);
        listener.onOutput(text, stream);
      });
    }
    process.on("error", (error) => this.fail("crashed", `its process did not start (${error.message}).`));
    process.on("close", (code, signal) => this.closed.resolve(this.end(this.crash(code, signal))));
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  /** Sent, and not yet read by the plugin. */
  get backlog(): number {
    return this.channel.writableLength;
  }

  /** Resolves when the plugin has read what was sent, or has ended. */
  drained(): Promise<void> | undefined {
    if (!this.channel.writableNeedDrain || this.cause) return undefined;
    this.draining ??= new Promise((resolve) => {
      const done = (): void => {
        this.channel.off("drain", done).off("close", done);
        this.draining = undefined;
        resolve();
      };
      this.channel.on("drain", done).on("close", done);
    });
    return this.draining;
  }

  /** Ends the plugin for a fault. `because` completes "… was ended: ". */
  fail(code: ErrorCode, because: string): void {
    this.end(new OutriggerError(code, `The plugin ${this.name} was ended: ${because}`));
  }

  /** The first cause stands, and is returned. */
  end(cause: Error): Error {
    if (this.cause) return this.cause;
    this.cause = cause;
    this.peer.close(cause);
    this.process.kill("SIGKILL");
    // Without a sandbox, something that the plugin started may hold these open.
    for (const stream of this.process.stdio) stream?.destroy();
    return cause;
  }

  private write(bytes: Uint8Array): void {
    if (this.backlog <= PLUGIN_LIMITS.backlogBytes) this.channel.write(bytes);
    else this.fail("backlog", `it left over ${inMiB(PLUGIN_LIMITS.backlogBytes)} of messages unread.`);
  }

  private crash(code: number | null, signal: string | null): Error {
    const outOfMemory = /out of memory|allocation failed|bad_alloc/i.test(this.stderr);
    const how = outOfMemory ? "ran out of memory" : `crashed (${signal ?? `exit code ${code}`})`;
    return new OutriggerError("crashed", `The plugin ${this.name} ${how}.\n${this.stderr}`.trimEnd());
  }
}
