// The calls that need no namespace of their own: output, chats by id, shutdown and the compiler's cache.
import { join } from "node:path";
import { OutriggerError } from "../../../base/errors.ts";
import { writeAtomic } from "../../../disk/files.ts";
import { COMPILED_FILE } from "../../contract.ts";
import type { Handlers, PluginHost } from "./host.ts";

const LEVELS = { fatal: "error", stdout: "info", stderr: "warn" } as const;
/** A notice is stored and drawn, so it counts for far more than a line of the log. */
const NOTICE_COST_BYTES = 256 * 1024;

export function runtimeApi(host: PluginHost): Handlers<"log" | "session" | "host" | "runtime"> {
  const { plugin, environment } = host;
  return {
    "log.write"({ kind, text }, call) {
      if ((kind === "stdout" || kind === "stderr") && call.print?.(text, kind)) return;
      if (!host.chargeOutput(text.length)) return;
      host.log(kind === "fatal" || kind === "stdout" || kind === "stderr" ? LEVELS[kind] : kind, text);
    },
    "session.exists": ({ id }) => environment.chats.find(id) !== undefined,
    "session.message"({ id, content }) {
      const chat = environment.chats.find(id);
      if (!chat) throw new OutriggerError("not-found", `There is no open chat with the id ${id}.`);
      if (!host.chargeOutput(NOTICE_COST_BYTES)) return;
      chat.record({ type: "notice", level: "info", text: `Plugin ${plugin.id}: ${content.join("\n")}` });
    },
    "host.shutdown": () => host.others.shutDown(plugin.id),
    "runtime.keepCompiled"({ compiled }) {
      const written = writeAtomic(join(plugin.stateDir, COMPILED_FILE), compiled);
      host.finishWith(written);
      return written;
    },
  };
}
