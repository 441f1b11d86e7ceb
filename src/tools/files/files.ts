import type { Core, Part } from "../../app/core.ts";
import { Emitter, type Event } from "../../base/emitter.ts";
import type { Attachment, ChatEvent } from "../../protocol/events.ts";
import { Review, type UndoResult } from "../../review/review.ts";
import { Snapshots } from "../../review/snapshots.ts";
import { type EditorDocuments, WorkspaceFiles } from "../../review/workspace-files.ts";
import { editTool } from "./edit.ts";
import type { FileEnvironment, ProblemWatch } from "./environment.ts";
import { Instructions } from "./instructions.ts";
import { Mentions } from "./mentions.ts";
import { readTool } from "./read.ts";
import { Ripgrep } from "./ripgrep.ts";
import { searchTool } from "./search.ts";
import { SeenFiles } from "./seen-files.ts";
import { writeTool } from "./write.ts";

export { cannotHold } from "../../review/encoding.ts";
export type { ChangedFile, ReviewHunk } from "../../review/review.ts";
export type { EditorDocuments, ProblemWatch };

/** What file tools need from the editor. All optional, so that the core runs without one. */
export interface FilePorts {
  documents?: EditorDocuments;
  watchProblems?: FileEnvironment["watchProblems"];
}

/** Files that an undo left as they are, and the events that it could not take back in them. */
export interface UndoConflict {
  paths: string[];
  events: readonly ChatEvent[];
}

export interface Files extends Part {
  /** The project's instructions for the system prompt, or "". Rejects when a file cannot be read as text. */
  instructions(cwd: string): Promise<string>;
  /** Paths relative to `cwd` that match what follows an `@`, best first. Folders end in a slash. */
  suggest(cwd: string, query: string): Promise<string[]>;
  /** What `@path` stands for, capped, or `undefined` when there is no such file or folder. */
  attach(cwd: string, path: string): Promise<Attachment | undefined>;
  /** Takes back the file changes among `events`. A file that the user changed in the same place is left, and named. */
  undo(events: readonly ChatEvent[]): Promise<UndoResult>;
  onUndoConflict: Event<UndoConflict>;
  review: Review;
}

export function createFiles(core: Core): Files {
  const { ports } = core;
  const files = new WorkspaceFiles(ports.documents);
  const snapshots = new Snapshots(ports.storageDir);
  const boundary: Core["boundary"] = () => core.boundary();
  const environment: FileEnvironment = {
    files,
    snapshots,
    boundary,
    instructions: new Instructions(files, boundary, () => ports.workspace.trusted()),
    ripgrep: new Ripgrep(ports.distDir),
    seen: new SeenFiles(),
    home: ports.env.HOME,
    watchProblems: ports.watchProblems,
    tell(chatId, text) {
      const chat = core.chats.find(chatId);
      if (chat?.running) chat.tell({ kind: "context", text });
    },
  };
  const tools = [readTool, writeTool, editTool, searchTool].map((create) => create(environment));
  const mentions = new Mentions(environment);
  const review = new Review(files, snapshots);
  const undoConflict = new Emitter<UndoConflict>();
  return {
    tools: () => tools,
    instructions: (cwd) => environment.instructions.atStart(cwd),
    suggest: (cwd, query) => mentions.suggest(cwd, query),
    attach: (cwd, path) => mentions.attach(cwd, path),
    async undo(events) {
      const result = await review.undo(events);
      if (result.conflicts.length > 0) undoConflict.fire({ paths: result.conflicts, events });
      return result;
    },
    onUndoConflict: undoConflict.event,
    review,
  };
}
