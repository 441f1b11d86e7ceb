import type * as vscode from "vscode";
import * as z from "zod";
import type { App } from "../../app/app.ts";
import { messageOf } from "../../base/errors.ts";
import { CLIS, LAUNCH_MODES, type LaunchMode, TARGETS } from "../../protocol/clis.ts";
import type { ProcessInfo } from "../../protocol/terminal-host.ts";
import { validate } from "../../protocol/validate.ts";
import type { CommandHandler, Feature } from "../feature.ts";
import { notify } from "../notify.ts";
import { forwardServerPorts } from "./forward-ports.ts";
import { TabLauncher } from "./launcher.ts";
import { pickProcess, pickTarget } from "./pickers.ts";
import { ProcessTree } from "./process-tree.ts";
import { hasTerminalsToRestore } from "./startup.ts";
import { Tabs, tabOf } from "./tabs.ts";

export interface TerminalFeature extends Feature {
  /** The id of the process behind one of our tabs. */
  idOf(terminal: vscode.Terminal): string | undefined;
}

const openArguments = z.strictObject({
  target: z.string(),
  mode: z.enum(LAUNCH_MODES).default("interactive"),
  cwd: z.string().optional(),
});
/** An id, or a row of the process list. */
const processArgument = z.union(
  [z.string(), z.object({ id: z.string() }).transform(({ id }) => id)],
  "expected a process id",
);

function summary({ id, title, owner, pid, end }: ProcessInfo): object {
  return {
    id,
    title,
    owner: owner.kind,
    pid,
    running: !end,
    ...(end && { endReason: end.reason, exitCode: end.code }),
  };
}

export function terminalFeature(app: App, context: vscode.ExtensionContext): TerminalFeature {
  const { terminals } = app;
  const tabs = new Tabs(terminals);
  const launcher = new TabLauncher(app, tabs);
  const tree = new ProcessTree(terminals);
  context.subscriptions.push(...tabs.watch(), ...tree.watch(), forwardServerPorts(terminals));
  if (hasTerminalsToRestore(context)) {
    tabs.restore().catch((error) => notify("warning", `The terminals were not brought back: ${messageOf(error)}`));
  }

  const pickAndOpen = (mode: LaunchMode) => pickTarget(app.clis, mode, (choice) => launcher.openAsking(choice));

  const onProcess =
    (question: string, offered: (info: ProcessInfo) => boolean, act: (id: string) => Promise<void>): CommandHandler =>
    async (given) => {
      const id =
        given === undefined
          ? await pickProcess((await terminals.list()).filter(offered), question)
          : validate(processArgument, given, "Wrong argument");
      if (id !== undefined) await act(id);
    };

  return {
    idOf: (terminal) => tabOf(terminal)?.info?.id,
    commands: {
      "outrigger.terminal.open": (given) => {
        if (given === undefined) return pickAndOpen("interactive");
        const { cwd, ...choice } = validate(openArguments, given, "Wrong arguments for outrigger.terminal.open");
        return launcher.open(choice, cwd);
      },
      // A view's button is passed the selected row, which `open` would refuse.
      "outrigger.terminal.add": () => pickAndOpen("interactive"),
      "outrigger.terminal.login": () => pickAndOpen("login"),
      ...Object.fromEntries(
        CLIS.map(({ id }) => [
          `outrigger.terminal.open.${id}`,
          () => launcher.openAsking({ target: id, mode: "interactive" }),
        ]),
      ),
      "outrigger.terminal.list": async () => (await terminals.list()).map(summary),
      "outrigger.terminal.show": onProcess(
        "Open which process?",
        () => true,
        (id) => tabs.show(id),
      ),
      "outrigger.terminal.stop": onProcess(
        "Stop which process?",
        ({ end }) => !end,
        (id) => terminals.stop(id),
      ),
      "outrigger.terminal.remove": onProcess(
        "Remove which process?",
        ({ end }) => Boolean(end),
        (id) => terminals.remove(id),
      ),
      "outrigger.terminal.stopAll": () => terminals.stopAll(),
    },
    trees: { "outrigger.processes": tree },
    terminalProfiles: Object.fromEntries(
      TARGETS.map((target) => [`outrigger.${target}`, async () => launcher.profile(target)]),
    ),
  };
}
