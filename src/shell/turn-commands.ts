import { Emitter } from "../base/emitter.ts";
import { logFailure, messageOf } from "../base/errors.ts";
import type { ProcessInfo } from "../protocol/terminal-host.ts";
import type { HostClient } from "./host-client.ts";

interface Turn {
  number: number;
  signal: AbortSignal;
  /** `yielded`: its call has returned while it ran, so no result will tell the model of its end. */
  commands: Map<string, { yielded: boolean }>;
}

/** What Stop ended that no call's result tells of. */
export interface StopReport {
  chatId: string;
  /** A sentence on who stopped the turn. */
  cause: string;
  commands: ProcessInfo[];
  /** Processes that finished commands had detached. */
  detached: boolean;
}

/** The commands of each chat's latest turn that nobody sent to the background. Stop ends them; a reload does not. */
export class TurnCommands {
  private readonly turns = new Map<string, Turn>();
  private readonly stopped = new Emitter<StopReport>();
  readonly onDidStop = this.stopped.event;
  private readonly released = new Emitter();
  readonly onDidRelease = this.released.event;

  constructor(
    private readonly client: HostClient,
    private readonly windowClosing: () => boolean,
  ) {}

  add(id: string, { chatId, turn: number, signal }: { chatId: string; turn: number; signal: AbortSignal }): void {
    const known = this.turns.get(chatId);
    const turn: Turn = known?.signal === signal ? known : { number, signal, commands: new Map() };
    turn.commands.set(id, { yielded: false });
    // The turn was stopped while the command started, and the next one may have begun.
    if (signal.aborted) this.end(chatId, { ...turn, commands: new Map([[id, { yielded: false }]]) });
    else if (turn !== known) {
      signal.addEventListener("abort", () => this.end(chatId, turn));
      this.turns.set(chatId, turn);
    }
  }

  yielded({ id, owner }: ProcessInfo): void {
    const command = this.turns.get(owner.id)?.commands.get(id);
    if (command) command.yielded = true;
  }

  /** The turn whose Stop would end a command. */
  turnOf({ id, owner }: ProcessInfo): number | undefined {
    const turn = this.turns.get(owner.id);
    return turn?.commands.has(id) ? turn.number : undefined;
  }

  release({ id, owner }: ProcessInfo): void {
    this.turns.get(owner.id)?.commands.delete(id);
    this.released.fire();
  }

  forget(chatId: string): void {
    this.turns.delete(chatId);
  }

  private end(chatId: string, { signal, commands }: Turn): void {
    if (this.windowClosing()) return;
    const { client } = this;
    const report = { chatId, cause: messageOf(signal.reason), commands: [], detached: false };
    const running = [...commands.keys()].filter((id) => !client.find(id)?.end);
    for (const id of running) client.notify("stop", { id, reason: "stopped", by: "turn", quiet: true });
    const yielded = running.flatMap((id) => (commands.get(id)?.yielded && client.find(id)) || []);
    if (yielded.length > 0) this.stopped.fire({ ...report, commands: yielded });
    client
      .existing()
      .then((host) => host?.request("endDetached", { ids: [...commands.keys()] }))
      .then((detached) => detached && this.stopped.fire({ ...report, detached }))
      .catch(logFailure("Detached processes were not ended"));
  }
}
