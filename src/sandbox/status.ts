/** What a real launch showed that this machine can do. */
export type SandboxStatus =
  /** `signalReset` is an `env` that knows `--default-signal`. Without one, Ctrl+C ends a sandbox and all in it. */
  | { kind: "bubblewrap"; program: string; mountsProc: boolean; signalReset?: string; nsenter?: string }
  | { kind: "seatbelt"; program: string }
  /** `problem` names the cause and the fix. */
  | { kind: "none"; problem: string };

export type WorkingSandbox = Exclude<SandboxStatus, { kind: "none" }>;
