import type { Attachment, ChatEvent } from "../protocol/events.ts";
import type { Core, Part } from "./core.ts";

/** What file tools need from the editor. All optional, so that the core runs without one. */
export type FilePorts = object;

export interface Files extends Part {
  /** The project's instructions for the system prompt, or "". Rejects when a file cannot be read as text. */
  instructions(cwd: string): Promise<string>;
  /** Paths relative to `cwd` that match what follows an `@`, best first. Folders end in a slash. */
  suggest(cwd: string, query: string): Promise<string[]>;
  /** What `@path` stands for, capped, or `undefined` when there is no such file or folder. */
  attach(cwd: string, path: string): Promise<Attachment | undefined>;
  /** Takes back the file changes among `events`. A file that the user changed in the same place is left, and named. */
  undo(events: readonly ChatEvent[]): Promise<{ restored: string[]; conflicts: string[] }>;
}

export function createFiles(_core: Core): Files {
  return {
    instructions: async () => "",
    suggest: async () => [],
    attach: async () => undefined,
    undo: async () => ({ restored: [], conflicts: [] }),
  };
}
