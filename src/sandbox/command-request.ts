import type { Grant } from "../protocol/access.ts";

/** The command sees `source` where `path` is. */
export interface Substitute {
  path: string;
  source: string;
  writable: boolean;
}

export interface CommandRequest {
  /** `read-only` or `workspace-write`. */
  grant: Grant;
  argv: readonly string[];
  cwd: string;
  /** The user's environment, which the launcher runs with. */
  env: Record<string, string>;
  /** Variables that a model or plugin chose. They are set only inside, since one such as LD_PRELOAD runs code. */
  innerEnv?: Record<string, string>;
  /** An existing folder, free of links, that the command may write as TMPDIR. On Linux it is also /tmp. */
  tempDir: string;
  /** An existing folder, free of links and hidden from commands, for copies of settings and of guarded folders. */
  stateDir: string;
  /** The command as it was written, which shows what tools it uses. */
  text?: string;
  /** The terminal host is of 0.1.0 and cannot guard. */
  unguarded?: boolean;
  /** The private loopback that it joins. `closedPorts` are those that Seatbelt keeps it from. */
  loopback?: { enter: readonly string[]; proxyPort: number; closedPorts: readonly number[] };
  /** For Seatbelt: a folder of programs that stand in for the system's. */
  standIns?: string;
  /** It runs on a terminal, where Ctrl+C must reach the program and pass the launcher by. */
  pty?: boolean;
}
