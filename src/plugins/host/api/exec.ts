import { logFailure } from "../../../base/errors.ts";
import type { ProcessHandle } from "../../../shell/processes.ts";
import { HOST_CONSTANTS } from "../../protocol/limits.ts";
import type { Handlers } from "./host.ts";
import { type Programs, ProgramTable } from "./programs.ts";

const { HOST_EXEC_DEFAULT_TIMEOUT_MS: MAX_MS, HOST_EXEC_MAX_OUTPUT_BYTES: MAX_BYTES } = HOST_CONSTANTS;
const KEPT_FINISHED = 32;

interface Run {
  chunk: string;
  done: boolean;
  exitCode: number | null;
  timedOut: boolean;
  truncated: boolean;
}

export function execApi(programs: Programs): Handlers<"exec"> {
  const sessions = new ProgramTable<Run & { handle: ProcessHandle }>(KEPT_FINISHED);
  return {
    async "exec.run"({ options: { command, cwd, env, timeoutMs = MAX_MS } }, call) {
      const run: Run = { chunk: "", done: false, exitCode: null, timedOut: false, truncated: false };
      let bytes = 0;
      function onOutput(text: string): void {
        if (run.truncated) return;
        bytes += Buffer.byteLength(text);
        run.truncated = bytes > MAX_BYTES;
        if (!run.truncated) run.chunk += text;
        else starting.then(({ handle }) => handle.stop()).catch(logFailure("A plugin's command was not stopped"));
      }
      const request = { run: command, cwd, env, timeoutMs: Math.min(timeoutMs, MAX_MS), onOutput };
      const starting = programs.start(request, call);
      const { handle, cwd: folder } = await starting;
      // The command may have ended already.
      void handle.write("", { eof: true }).catch(() => {});
      void handle.exit.then(({ code, timedOut }) => Object.assign(run, { done: true, exitCode: code, timedOut }));
      sessions.add(handle.id, Object.assign(run, { handle }));
      return { sessionId: handle.id, pid: handle.pid, cwd: folder };
    },
    "exec.poll"({ sessionId }) {
      const run = sessions.require(sessionId);
      const { handle: _, ...result } = run;
      run.chunk = "";
      return result;
    },
    "exec.stop": ({ sessionId }) => sessions.require(sessionId).handle.stop(),
  };
}
