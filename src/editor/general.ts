// Commands about the product as a whole.
import * as vscode from "vscode";
import type { App } from "../app/app.ts";
import { delay, lazy } from "../base/async.ts";
import type { Feature } from "./feature.ts";
import { notify } from "./notify.ts";
import { permissionsCommand } from "./permissions.ts";

const WALKTHROUGH_LOAD_MS = 300;

/** The editor starts to read extensions' walkthroughs at its first command about any, and opens its own meanwhile. */
async function openWalkthrough(id: string): Promise<void> {
  await vscode.commands.executeCommand("welcome.markStepIncomplete", `${id}#none`).then(undefined, () => {
    // There is no such step: the command is run only to start the reading.
  });
  await delay(WALKTHROUGH_LOAD_MS);
  await vscode.commands.executeCommand("workbench.action.openWalkthrough", id, false);
}

export function generalFeature(app: App, context: vscode.ExtensionContext): Feature {
  const { id } = context.extension;
  const report = lazy(() => {
    const channel = vscode.window.createOutputChannel("Outrigger Doctor");
    context.subscriptions.push(channel);
    return channel;
  });
  return {
    commands: {
      async "outrigger.doctor"() {
        const progress = { location: vscode.ProgressLocation.Window, title: "Checking Outrigger" };
        const checks = await vscode.window.withProgress(progress, () => app.doctor());
        const lines = checks.map(({ check, ok, detail }) => `${ok ? "✓" : "✗"} ${check}: ${detail}`);
        report().replace(`${lines.map((line) => line.replaceAll("\n", "\n    ")).join("\n")}\n`);
        report().show(true);
        return checks;
      },
      "outrigger.permissions": (given) => permissionsCommand(app.ports.settings, given),
      "outrigger.bridge.info": () => app.bridge.info(),
      async "outrigger.bridge.copy"() {
        const { url, token } = await app.bridge.info();
        await vscode.env.clipboard.writeText(`OUTRIGGER_URL=${url} OUTRIGGER_TOKEN=${token}`);
        void notify("info", `The bridge listens on ${url}. Its address and token are on the clipboard.`);
      },
      async "outrigger.settings"() {
        await vscode.commands.executeCommand("workbench.action.openSettings", `@ext:${id}`);
      },
      "outrigger.getStarted": () => openWalkthrough(`${id}#start`),
    },
  };
}
