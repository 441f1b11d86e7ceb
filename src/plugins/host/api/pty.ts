import { head, tail } from "../../../base/text.ts";
import { HOST_CONSTANTS as LIMITS } from "../../protocol/limits.ts";
import type { Handlers, PluginHost } from "./host.ts";
import { type Program, type Programs, ProgramTable } from "./programs.ts";

interface Output {
  unread: string;
  done: boolean;
  exitCode: number | null;
}

const clamp = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, Math.floor(value)));

const sizeOf = (cols: number = LIMITS.HOST_PTY_DEFAULT_COLS, rows: number = LIMITS.HOST_PTY_DEFAULT_ROWS) => ({
  cols: clamp(cols, LIMITS.HOST_PTY_MIN_COLS, LIMITS.HOST_PTY_MAX_COLS),
  rows: clamp(rows, LIMITS.HOST_PTY_MIN_ROWS, LIMITS.HOST_PTY_MAX_ROWS),
});

export function ptyApi({ environment }: PluginHost, programs: Programs): Handlers<"pty"> {
  const sessions = new ProgramTable<Output & Program>(LIMITS.HOST_PTY_MAX_SESSIONS);
  return {
    async "pty.available"() {
      const reason = await environment.processes.ptyProblem();
      return reason ? { available: false, reason } : { available: true, backend: "node-pty" };
    },
    async "pty.spawn"({ options }, call) {
      const { file = environment.env.SHELL || "bash", args = options.file ? [] : ["-l"], cwd, env } = options;
      const pty = sizeOf(options.cols, options.rows);
      const output: Output = { unread: "", done: false, exitCode: null };
      function onOutput(text: string): void {
        output.unread += text;
        if (output.unread.length <= LIMITS.HOST_PTY_MAX_OUTPUT_CHARS) return;
        output.unread = tail(output.unread, LIMITS.HOST_PTY_MAX_OUTPUT_CHARS / 2);
      }
      const program = await programs.start({ run: [file, ...args], cwd, env, pty, onOutput }, call);
      const { id, pid, exit } = program.handle;
      void exit.then(({ code }) => Object.assign(output, { done: true, exitCode: code }));
      sessions.add(id, Object.assign(output, program));
      return { sessionId: id, pid, file, cwd: program.cwd, ...pty };
    },
    "pty.poll"({ sessionId }) {
      const session = sessions.require(sessionId);
      const chunk = head(session.unread, LIMITS.HOST_PTY_MAX_POLL_CHARS);
      session.unread = session.unread.slice(chunk.length);
      return { chunk, done: session.done && session.unread === "", exitCode: session.exitCode };
    },
    async "pty.write"({ sessionId, data }, call) {
      const { handle, command, grant } = sessions.require(sessionId);
      await call.permit({ kind: "input", command, access: grant.access });
      await handle.write(data);
    },
    "pty.resize"({ sessionId, ...wanted }) {
      const { cols, rows } = sizeOf(wanted.cols, wanted.rows);
      sessions.require(sessionId).handle.resize(cols, rows);
    },
    "pty.kill": ({ sessionId }) => sessions.require(sessionId).handle.stop(),
  };
}
