// How `exec`, `pty` and `capabilities` start a program: through the agent's gate, in the agent's sandbox.
import { OutriggerError } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import type { Access, Grant } from "../../../protocol/access.ts";
import type { Launch, ProcessHandle } from "../../../shell/processes.ts";
import { quote } from "../../../shell/script.ts";
import { PLUGIN_LIMITS } from "../../protocol/limits.ts";
import { type Call, overLimit, type PluginHost } from "./host.ts";
import { visibleFolder } from "./places.ts";

export interface ProgramRequest extends Pick<Launch, "run" | "env" | "pty" | "timeoutMs" | "onOutput"> {
  cwd?: string;
  access?: Access;
  network?: boolean;
  justification?: string;
}

export interface Program {
  handle: ProcessHandle;
  cwd: string;
  grant: Grant;
  /** As the user would type it. */
  command: string;
}

export class Programs {
  private count = 0;

  constructor(private readonly host: PluginHost) {}

  /** The program ends with the plugin. */
  async start(request: ProgramRequest, call: Call): Promise<Program> {
    const { host } = this;
    if (this.count >= PLUGIN_LIMITS.processes) overLimit(PLUGIN_LIMITS.processes, "programs running");
    this.count++;
    try {
      const program = await this.launch(request, call);
      const { handle } = program;
      const running = host.resources.add({ dispose: () => host.finishWith(handle.stop()) });
      host.holds.add(handle);
      const release = (): void => {
        this.count--;
        host.resources.release(running);
        host.holds.delete(handle);
      };
      handle.exit.then(release, release);
      // The caller gave up meanwhile, so nobody knows of the program.
      if (call.signal.aborted) running.dispose();
      return program;
    } catch (error) {
      this.count--;
      throw error;
    }
  }

  private async launch(request: ProgramRequest, call: Call): Promise<Program> {
    const { plugin, environment } = this.host;
    const { run, env = {}, pty, timeoutMs, onOutput, access, network, justification } = request;
    const [cwd, sandbox] = await Promise.all([
      visibleFolder(this.host, call, request.cwd ?? "."),
      environment.sandbox(),
    ]);
    const text = typeof run === "string" ? run : run.map(quote).join(" ");
    // Variables can change what a command does, so the rules and the user see them.
    const command = [...Object.entries(env).map(([name, value]) => `${quote(name)}=${quote(value)}`), text].join(" ");
    const unconfined = sandbox.kind === "none" ? sandbox.problem : undefined;
    const grant = await call.permit({ kind: "command", command, cwd, access, network, justification, unconfined });
    const owner = { kind: "plugin", id: plugin.id } as const;
    const title = `${plugin.id}: ${oneLine(text, 60)}`;
    const handle = await environment.processes.launch({ owner, title, run, cwd, env, pty, grant, timeoutMs, onOutput });
    if (grant.access !== "read-only") call.tool?.goesOn({ ended: handle.exit, awaited: false });
    return { handle, cwd, grant, command };
  }
}

/** A plugin's programs by id. Past `keptFinished`, the oldest that have ended are forgotten. */
export class ProgramTable<Entry extends { done: boolean }> {
  private readonly byId = new Map<string, Entry>();

  constructor(private readonly keptFinished: number) {}

  add(id: string, entry: Entry): void {
    const finished = [...this.byId].filter(([, { done }]) => done);
    for (const [old] of finished.slice(0, -this.keptFinished)) this.byId.delete(old);
    this.byId.set(id, entry);
  }

  find(id: string): Entry | undefined {
    return this.byId.get(id);
  }

  require(id: string): Entry {
    const entry = this.byId.get(id);
    if (!entry) throw new OutriggerError("not-found", `This plugin has no session with the id ${id}.`);
    return entry;
  }

  all(): Entry[] {
    return [...this.byId.values()];
  }
}
