import { Emitter } from "../base/emitter.ts";
import type { Processes } from "../shell/processes.ts";
import type { Core, Part } from "./core.ts";
import type { TerminalApi } from "./terminal-api.ts";

export interface Terminals extends Part, TerminalApi {
  processes: Processes;
  /** For the model: what this chat still has running, or "" when nothing. Starts no process. */
  describeRunning(chatId: string): Promise<string>;
  /** A terminal's screen and recent output as plain text. Rejects with code `not-found`. */
  capture(id: string): Promise<{ title: string; text: string }>;
  /** Lets the tool call that waits for this command return, while the command goes on. */
  sendToBackground(id: string): void;
}

export function createTerminals(_core: Core): Terminals {
  const missing = () => Promise.reject(new Error("Terminals are not built yet."));
  return {
    processes: { launch: missing, ptyProblem: missing, onDidChange: new Emitter().event },
    describeRunning: async () => "",
    capture: missing,
    sendToBackground: () => {},
    open: missing,
    list: async () => [],
    find: () => undefined,
    onDidChange: new Emitter<never>().event,
    attach: missing,
    stop: missing,
    stopAll: missing,
    remove: missing,
    history: missing,
    setScrollback: () => {},
  };
}
