import { Readable, Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { lazy } from "../../base/async.ts";
import type { PluginLaunch } from "../protocol/calls.ts";
import { sharedValues } from "./api.ts";
import { describeError, write } from "./log.ts";

export interface Command {
  name: string;
  summary: string;
  usage?: string;
  aliases?: string[];
  run(context: object): unknown;
}

function outputStream(name: "stdout" | "stderr"): Writable {
  const decoder = new StringDecoder();
  return new Writable({
    write(chunk: Buffer, _encoding, done) {
      write(name, decoder.write(chunk));
      done();
    },
  });
}

/** Resolves with the exit code. A command that throws prints its error and ends with 1, as a program would. */
export async function runCommand(
  command: Command,
  argv: string[],
  launch: PluginLaunch,
  signal: () => AbortSignal,
): Promise<number> {
  // Few commands use the streams, and making the first one is a good part of a cold start.
  const stdin = lazy(() => Readable.from([]));
  const stdout = lazy(() => outputStream("stdout"));
  const stderr = lazy(() => outputStream("stderr"));
  const context = {
    ...sharedValues(launch),
    argv,
    cwd: launch.workspace,
    json: false,
    env: {},
    get stdin() {
      return stdin();
    },
    get stdout() {
      return stdout();
    },
    get stderr() {
      return stderr();
    },
    get signal() {
      return signal();
    },
  };
  try {
    const code = await command.run(context);
    return Number.isInteger(code) ? (code as number) : 0;
  } catch (error) {
    write("stderr", `${describeError(error)}\n`);
    return 1;
  }
}
