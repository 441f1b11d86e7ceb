import * as z from "zod";
import { abortable } from "../../base/async.ts";
import { OutriggerError } from "../../base/errors.ts";
import { head } from "../../base/text.ts";
import { validate } from "../../protocol/validate.ts";
import type { CommandOptions, CommandResult } from "../contract.ts";
import { namesOf } from "../protocol/description.ts";
import { PLUGIN_LIMITS } from "../protocol/limits.ts";
import type { Supervised } from "./supervised.ts";

const exitCodeSchema = z.int();
const CUT_MARK = `\n[The output was cut after ${PLUGIN_LIMITS.commandOutputChars} characters.]\n`;

export async function runCommand(
  plugin: Supervised,
  name: string,
  argv: readonly string[],
  { signal, onOutput }: CommandOptions = {},
): Promise<CommandResult> {
  const instance = await abortable(plugin.running(), signal);
  const command = plugin.description?.commands.find((candidate) => namesOf(candidate).includes(name));
  if (!command) throw new OutriggerError("not-found", `The plugin ${plugin.id} has no command ${name}.`);

  const output = { stdout: "", stderr: "" };
  let room = PLUGIN_LIMITS.commandOutputChars;
  function emit(text: string, stream: "stdout" | "stderr"): void {
    output[stream] += text;
    onOutput?.(text, stream);
  }
  function print(text: string, stream: "stdout" | "stderr"): boolean {
    if (room < 0) return false;
    emit(head(text, room), stream);
    room -= Math.max(1, text.length);
    if (room < 0) emit(CUT_MARK, "stderr");
    return true;
  }

  const what = `The command ${command.name}`;
  const code = await instance.call("command", [command.name, [...argv]], { signal, invocation: { print }, what });
  return { exitCode: validate(exitCodeSchema, code, `${what} gave a wrong exit code`), ...output };
}
