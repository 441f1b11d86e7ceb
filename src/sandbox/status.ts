/** What a real launch showed that this machine can do. */
export type SandboxStatus =
  | { kind: "bubblewrap"; program: string; mountsProc: boolean }
  | { kind: "seatbelt"; program: string }
  /** `problem` names the cause and the fix. */
  | { kind: "none"; problem: string };
