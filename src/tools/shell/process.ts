import { OutriggerError } from "../../base/errors.ts";
import { clipMiddle } from "../../base/text.ts";
import type { ToolResult } from "../../protocol/events.ts";
import type { Input, ProcessInfo } from "../../protocol/terminal-host.ts";
import type { ChatShell } from "../../shell/chat-shell.ts";
import { unlessGone } from "../../shell/handles.ts";
import { requireLocal, shellModeSetting } from "../../shell/settings.ts";
import { defineTool, type PreparedCall, type Tool, type ToolContext } from "../tool.ts";
import { type ProcessArguments, processSchema } from "./arguments.ts";
import { describeCommand, pageOf } from "./listing.ts";
import { commandOf, heldNote, readingResult, resultOf, screenText, stateNote } from "./results.ts";

const UNTIL_WAIT_MS = 30_000;
const MAX_WAIT_MS = 600_000;
const LISTED = 20;

const DESCRIPTION = `Works with the commands that shell started in this chat. Each action but list and clear needs the id.
- list: what runs, then earlier commands, newest first (offset, limit).
- poll: the status and the output that is new. Waits up to waitMs for the exit, or for the text in until.
- log: pages through all stored output (offset, limit, in lines).
- screen: the terminal as it looks now, with the cursor.
- write: sends data as it is; eof closes the input.
- send-keys: sends literal, then hex, then keys.
- submit: sends data, if any, and Enter.
- paste: pastes text.
- kill: ends it and its children. remove: also forgets it. clear: forgets a finished one, or all.
After input to a pty, the result shows the screen.`;

export function processTool(shell: ChatShell): Tool {
  return defineTool({
    name: "process",
    description: DESCRIPTION,
    schema: processSchema,
    prepare: (args, context) => prepare(shell, args, context),
  });
}

function required<T>(value: T | undefined, name: string, action: string): T {
  if (value !== undefined) return value;
  throw new OutriggerError("bad-arguments", `Wrong arguments for process: ${action} needs ${name}.`);
}

const free = (run: () => Promise<ToolResult>): PreparedCall => ({ need: { kind: "none" }, run });

async function prepare(shell: ChatShell, args: ProcessArguments, context: ToolContext): Promise<PreparedCall> {
  const { action } = args;
  const fromHistory = shellModeSetting(shell.settings) === "remote" && (action === "list" || action === "log");
  if (!fromHistory) requireLocal(shell.settings, `process ${action}`);
  if (action === "list") return free(() => list(shell, args, context));
  if (action === "clear" && !args.id) return free(() => clearFinished(shell, context));

  const reads = action === "poll" || action === "log" || action === "screen";
  const info = await shell.require(context, required(args.id || undefined, "an id", action).trim(), !reads);
  switch (action) {
    case "poll":
      return free(() => poll(shell, info, args, context));
    case "log":
      return free(async () => {
        const { text, note } = pageOf(await shell.log(info), args.offset, args.limit);
        return resultOf(info, text, [note]);
      });
    case "screen":
      return free(() => showScreen(shell, info));
    case "kill":
      return free(async () => {
        await unlessGone(shell.client.request("stop", { id: info.id, reason: "stopped", by: "agent", quiet: true }));
        return resultOf(shell.client.find(info.id) ?? info, "", [
          info.end ? "It had already ended." : "It was stopped.",
        ]);
      });
    case "clear":
    case "remove":
      return free(async () => {
        if (action === "clear" && !info.end) {
          throw new OutriggerError("running", `Process ${info.id} is still running. Use kill, or remove.`);
        }
        await shell.forget(info);
        return { ok: true, text: `Process ${info.id} is ${info.end ? "" : "stopped and "}forgotten.` };
      });
    default:
      return prepareInput(shell, info, args, context.signal);
  }
}

async function list(
  shell: ChatShell,
  { offset = 0, limit = LISTED }: ProcessArguments,
  context: ToolContext,
): Promise<ToolResult> {
  const section = async (chatId: string): Promise<string> => {
    const commands = (await shell.commands(chatId)).reverse();
    const finished = commands.filter(({ info }) => info.end);
    const page = finished.slice(offset).slice(0, limit);
    const older = finished.slice(offset).length - page.length;
    const shown = [...commands.filter(({ info }) => !info.end), ...page];
    const lines = shown.map(({ info, files }) => describeCommand(info, files));
    return [...lines, ...(older > 0 ? [`[${older} older ones are not shown.]`] : [])].join("\n") || "No commands.";
  };
  const own = await section(context.chatId);
  const { parentId } = context;
  return {
    ok: true,
    text: parentId ? `${own}\n\nThe main chat's, which you can only read:\n${await section(parentId)}` : own,
  };
}

async function clearFinished(shell: ChatShell, { chatId }: ToolContext): Promise<ToolResult> {
  const finished = (await shell.commands(chatId)).filter(({ info }) => info.end);
  await Promise.all(finished.map(({ info }) => shell.forget(info)));
  return { ok: true, text: `Finished commands forgotten: ${finished.length}.` };
}

async function poll(
  shell: ChatShell,
  info: ProcessInfo,
  args: ProcessArguments,
  context: ToolContext,
): Promise<ToolResult> {
  const until = args.until || undefined;
  const waitMs = Math.min(args.waitMs ?? (until ? UNTIL_WAIT_MS : 0), MAX_WAIT_MS);
  const progress = (output?: string): void => context.progress({ output, processId: info.id });
  const waiting = shell.read(info, { reader: context.chatId, waitMs, until }, { signal: context.signal, progress });
  progress();
  const reading = await waiting;
  return readingResult(reading, [
    until && !reading.matched && "The text in until has not appeared.",
    !shell.client.holds(info.id) && "Its output is in the log.",
    shell.explainNetwork(reading.info, reading.text),
    shell.explain(reading.info, reading.text),
    heldNote(reading.info),
  ]);
}

async function showScreen(shell: ChatShell, info: ProcessInfo): Promise<ToolResult> {
  const screen = await unlessGone(shell.client.request("screen", { id: info.id, settle: true }));
  const latest = shell.client.find(info.id) ?? info;
  return resultOf(latest, screen ? screenText(screen) : "", [
    stateNote(latest),
    !screen && "Its output is in the log.",
  ]);
}

function inputOf(args: ProcessArguments): Input {
  const { action, data, eof, keys = [], hex = [], literal = "" } = args;
  if (action === "paste")
    return { kind: "paste", text: required(args.text, "text", action), bracketed: args.bracketed };
  if (action === "write") return { kind: "text", text: required(data ?? (eof ? "" : undefined), "data", action), eof };
  if (action === "submit") return { kind: "keys", keys: ["Enter"], hex: [], literal: data ?? "" };
  required(keys[0] ?? hex[0] ?? (literal || undefined), "keys, hex or literal", action);
  return { kind: "keys", keys, hex: [hex].flat(), literal };
}

function prepareInput(shell: ChatShell, info: ProcessInfo, args: ProcessArguments, signal: AbortSignal): PreparedCall {
  const input = inputOf(args);
  const { id, access } = info;
  if (info.end) throw new OutriggerError("ended", `Process ${id} has ended and takes no input.`);
  const typed = [args.data, args.text, args.literal, args.hex, args.keys].flat().filter(Boolean).join(" ");
  return {
    need: { kind: "input", access, command: `${commandOf(info)}\n> ${clipMiddle(typed, 4_000)}` },
    async run() {
      const withdraw = (): void => shell.client.notify("withdraw", { id });
      signal.addEventListener("abort", withdraw);
      const sending = shell.client.request("input", { id, input });
      const unread = await sending.finally(() => signal.removeEventListener("abort", withdraw));
      if (unread > 0) return resultOf(info, "", [`It has not read ${unread} bytes yet. They are sent as it reads on.`]);
      return info.pty ? showScreen(shell, info) : resultOf(info, "", ["Sent."]);
    },
  };
}
