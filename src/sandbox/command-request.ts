import type { Grant } from "../protocol/access.ts";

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
  /** Files, folders and sockets that stay in reach, read-only, even in a hidden place. */
  expose?: readonly string[];
  /** The private loopback that it joins. `closedPorts` are those that Seatbelt keeps it from. */
  loopback?: { enter: readonly string[]; proxyPort: number; closedPorts: readonly number[] };
  /** For Seatbelt: a folder of programs that stand in for the system's. */
  standIns?: string;
  /** It runs on a terminal, where Ctrl+C must reach the program and pass the launcher by. */
  pty?: boolean;
}
