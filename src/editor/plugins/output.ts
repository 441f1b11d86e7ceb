// Where plugins' output goes: one channel for the output of commands, and a log for each plugin.
import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";
import { lazy } from "../../base/async.ts";
import { DisposableStore } from "../../base/disposable.ts";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import type { CommandResult, LogLine } from "../../plugins/contract.ts";
import { commandTitle } from "../../plugins/install/startup-index.ts";
import type { Plugins } from "../../plugins/plugins.ts";
import { plainNotification } from "../notify.ts";

/** A command that ends sooner needs no progress and no way to cancel. */
const PROGRESS_AFTER_MS = 1_500;

/** As a shell reports Ctrl+C. */
const INTERRUPTED = 130;

const formatLine = ({ time, level, text }: LogLine): string =>
  `${new Date(time).toTimeString().slice(0, 8)} [${level}] ${stripVTControlCharacters(text).trimEnd()}\n`;

export class PluginOutput {
  private readonly store = new DisposableStore();
  private readonly logs = new Map<string, vscode.OutputChannel>();
  private readonly commands = lazy(() => this.store.add(vscode.window.createOutputChannel("Outrigger Plugins")));
  /** The run that wrote to `commands` last. */
  private writer: object | undefined;
  private atLineStart = true;

  constructor(private readonly plugins: Plugins) {
    this.store.add(plugins.supervisor.onLog((line) => this.logOf(line.id).append(formatLine(line))));
  }

  showLog(id: string): void {
    this.logOf(id).show();
  }

  /** Runs a command, and shows its output as it comes and then its exit code. */
  async run(id: string, name: string, argv: string[]): Promise<CommandResult> {
    await this.plugins.ready();
    const plugin = this.plugins.known().find((candidate) => candidate.id === id);
    const spec = plugin?.description?.commands.find((one) => one.name === name || one.aliases.includes(name));
    const title = commandTitle(plugin?.name ?? id, spec ?? { name, summary: "" });
    const channel = this.commands();
    const reveal = lazy(() => channel.show(true));
    const heading = `> ${[title, ...argv].join(" ")}\n`;
    const run = {};
    const output = { stdout: "", stderr: "" };
    const write = (text: string, ownLine = false): void => {
      // Commands that run at once take turns, each under its own heading.
      const resumed = this.writer !== run;
      const gap = (resumed || ownLine) && !this.atLineStart ? "\n" : "";
      channel.append(gap + (resumed ? heading : "") + stripVTControlCharacters(text));
      this.writer = run;
      this.atLineStart = text === "" ? this.atLineStart || resumed : text.endsWith("\n");
    };
    const onOutput = (text: string, stream: "stdout" | "stderr"): void => {
      output[stream] += text;
      write(text);
      reveal();
    };

    write("");
    const cancel = new AbortController();
    const running = this.plugins.operations.run(id, name, argv, { signal: cancel.signal, onOutput });
    const timer = setTimeout(() => showProgress(title, running, cancel), PROGRESS_AFTER_MS);
    try {
      const result = await running;
      write(`[exit code ${result.exitCode}]\n\n`, true);
      reveal();
      return result;
    } catch (error) {
      write(`[${messageOf(error)}]\n\n`, true);
      // The palette would answer a rejection with an error dialog.
      if (cancel.signal.aborted) return { exitCode: INTERRUPTED, ...output };
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  dispose(): void {
    this.store.dispose();
  }

  private logOf(id: string): vscode.OutputChannel {
    const channel = this.logs.get(id) ?? this.store.add(vscode.window.createOutputChannel(`Outrigger: ${id}`, "log"));
    this.logs.set(id, channel);
    return channel;
  }
}

function showProgress(title: string, work: Promise<unknown>, cancel: AbortController): void {
  const options = {
    location: vscode.ProgressLocation.Notification,
    title: plainNotification(title),
    cancellable: true,
  };
  void vscode.window.withProgress(options, (_progress, token) => {
    token.onCancellationRequested(() => cancel.abort(new OutriggerError("cancelled", "Cancelled")));
    // This only ends the notification. The caller reports the failure.
    return work.catch(() => {});
  });
}
