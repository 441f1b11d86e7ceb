// Where plugins' words appear: one channel for the output of commands, and a log for each plugin.
import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";
import { commandTitle } from "../../app/plugin-index.ts";
import type { LogLine, Plugins } from "../../app/plugins.ts";
import { lazy } from "../../base/async.ts";
import { DisposableStore } from "../../base/disposable.ts";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import { plainNotification } from "../notify.ts";

/** A command that ends sooner needs no progress and no way to cancel. */
const PROGRESS_AFTER_MS = 1_500;

const formatLine = ({ time, level, text }: LogLine): string =>
  `${new Date(time).toTimeString().slice(0, 8)} [${level}] ${stripVTControlCharacters(text).trimEnd()}\n`;

export class PluginOutput {
  private readonly store = new DisposableStore();
  private readonly logs = new Map<string, vscode.OutputChannel>();
  private readonly commands = lazy(() => this.store.add(vscode.window.createOutputChannel("Outrigger Plugins")));

  constructor(private readonly plugins: Plugins) {
    this.store.add(plugins.supervisor.onLog((line) => this.logOf(line.id).append(formatLine(line))));
  }

  showLog(id: string): void {
    this.logOf(id).show();
  }

  /** Runs a command, and shows its output as it comes and then its exit code. */
  async run(id: string, name: string, argv: string[]) {
    await this.plugins.ready();
    const plugin = this.plugins.known().find((candidate) => candidate.id === id);
    const spec = plugin?.description?.commands.find((one) => one.name === name || one.aliases.includes(name));
    const title = commandTitle(plugin?.name ?? id, spec ?? { name, summary: "" });
    const channel = this.commands();
    const reveal = lazy(() => channel.show(true));
    let atLineStart = true;
    const onOutput = (text: string): void => {
      reveal();
      channel.append(stripVTControlCharacters(text));
      atLineStart = text.endsWith("\n");
    };
    const finish = (words: string): void => channel.append(`${atLineStart ? "" : "\n"}[${words}]\n\n`);

    channel.appendLine(`> ${[title, ...argv].join(" ")}`);
    const cancel = new AbortController();
    const running = this.plugins.library.run(id, name, argv, { signal: cancel.signal, onOutput });
    const timer = setTimeout(() => showProgress(title, running, cancel), PROGRESS_AFTER_MS);
    try {
      const result = await running;
      finish(`exit code ${result.exitCode}`);
      reveal();
      return result;
    } catch (error) {
      finish(messageOf(error));
      throw cancel.signal.aborted ? new vscode.CancellationError() : error;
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
    return work.catch(() => {});
  });
}
