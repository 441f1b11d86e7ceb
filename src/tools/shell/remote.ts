import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { logFailure } from "../../base/errors.ts";
import { HeadTail } from "../../base/head-tail.ts";
import { head } from "../../base/text.ts";
import { readable } from "../../base/transcript.ts";
import { filesTouched } from "../../policy/command-files.ts";
import type { ToolResult } from "../../protocol/events.ts";
import { type End, LOG_SIZE, RESULT_SIZE } from "../../protocol/terminal-host.ts";
import type { ChatShell } from "../../shell/chat-shell.ts";
import { MAX_TITLE } from "../../shell/launcher.ts";
import { runRemotely } from "../../shell/remote.ts";
import { checkCommand } from "../../shell/script.ts";
import { lifetimeHoursSetting, remoteUrlSetting, requireLocal } from "../../shell/settings.ts";
import type { PreparedCall, ToolContext } from "../tool.ts";
import type { ShellArguments } from "./arguments.ts";
import { cutNote, resultOf } from "./results.ts";

function capped(text: string, size: { head: number; tail: number }): string {
  const kept = new HeadTail(size.head, size.tail);
  kept.push(text);
  return kept.toString();
}

/** The service runs one command to its end. Anything more is refused by name, and never run here instead. */
export function prepareRemote(shell: ChatShell, args: ShellArguments, context: ToolContext): PreparedCall {
  const { command, justification, pty, background, notifyOnExit, network } = args;
  const asked = {
    pty,
    background,
    notifyOnExit,
    network,
    access: args.access === "read-only",
    env: Object.keys(args.env ?? {}).length,
  };
  const unsupported = Object.entries(asked).flatMap(([name, value]) => (value ? [name] : []));
  if (unsupported.length > 0) requireLocal(shell.settings, unsupported.join(", "));
  checkCommand(command, {});
  const address = remoteUrlSetting(shell.settings);
  const cwd = resolve(context.cwd, args.cwd ?? ".");
  const lifetimeMs = lifetimeHoursSetting(shell.settings) * 3_600_000;
  const timeoutMs = Math.ceil(Math.min(args.timeoutSec * 1_000 || lifetimeMs, lifetimeMs));
  // We cannot hold the service to reading, so each command counts as a write.
  const access = "workspace-write";

  async function run(): Promise<ToolResult> {
    const startedAt = Date.now();
    const reply = await runRemotely(address, { command, workdir: cwd, timeoutMs }, context.signal);
    const [stdout = "", stderr = ""] = [reply?.stdout, reply?.stderr].map((text) =>
      readable(capped(text ?? "", LOG_SIZE)),
    );
    const output = stdout && stderr && !stdout.endsWith("\n") ? `${stdout}\n${stderr}` : stdout + stderr;
    const code = reply?.exitCode ?? null;
    const end: End = { reason: reply ? "exit" : "lifetime", code, signal: null, timedOut: !reply, at: Date.now() };
    const id = `remote-${randomBytes(4).toString("hex")}`;
    const history = await shell.histories.of(context.chatId);
    history.add({
      id,
      command: head(command, MAX_TITLE),
      cwd,
      startedAt,
      pty: false,
      access,
      files: filesTouched(command),
      end,
    });
    await history.writeLog(id, output).catch(logFailure("A command's log was not saved"));
    const text = capped(output, RESULT_SIZE);
    const result = resultOf({ id, end }, text, [
      cutNote(id, text),
      !reply && "The remote shell did not answer in time. The command may still be running there.",
      reply?.executedInSandbox === false && "The service says that it ran this outside its sandbox.",
      /(?:^|[;&|]\s*)cd\s/m.test(command) && "The remote shell does not keep cd for the next command; pass cwd.",
    ]);
    return { ...result, ok: code === 0 };
  }

  return { need: { kind: "command", command, cwd, access, justification }, run };
}
