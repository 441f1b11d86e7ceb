import type { Size } from "../protocol/terminal-host.ts";

export const STREAMS = ["stdout", "stderr"] as const;
export type Stream = (typeof STREAMS)[number];

/** A started program, on a PTY or on pipes. */
export interface Child {
  readonly pid: number;
  /** Takes as many bytes as the program has room for, without waiting, and returns how many. Throws once it reads no more. */
  write(bytes: Buffer): number;
  closeInput(): void;
  resize(size: Size): void;
  pause(): void;
  resume(): void;
  /** How the program has set its terminal, where that can be read. */
  lineMode(): Promise<LineMode | undefined>;
}

export interface LineMode {
  echo: boolean;
  /** The kernel collects input into lines. */
  canonical: boolean;
  /** Set as GNU readline sets it: Enter arrives as it is, while Ctrl+C still signals. */
  lineEditor: boolean;
}

export interface ChildEvents {
  output(text: string, stream: Stream): void;
  /** Settles when a stop in progress is over. Until then, children that clean up can still write. */
  stopping(): Promise<unknown> | undefined;
  /** Comes once, after the last output. `held`: something that it started still has its output open. */
  exit(status: { code: number | null; signal: string | null; held?: boolean }): void;
}
