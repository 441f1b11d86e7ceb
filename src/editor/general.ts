// Commands about the product as a whole.
import * as vscode from "vscode";
import type { App } from "../app/app.ts";
import { delay, lazy } from "../base/async.ts";
import type { Feature } from "./feature.ts";
import { notify } from "./notify.ts";

const WALKTHROUGH_TRIES = 10;
const WALKTHROUGH_PAUSE_MS = 300;

/** The editor reads extensions' walkthroughs only once the first is asked for, and shows its own meanwhile. */
async function openWalkthrough(id: string): Promise<void> {
  for (let tries = 0; tries < WALKTHROUGH_TRIES; tries++) {
    await vscode.commands.executeCommand("workbench.action.openWalkthrough", id, false);
    await delay(WALKTHROUGH_PAUSE_MS);
    if (vscode.window.tabGroups.activeTabGroup.activeTab?.label.includes("Outrigger")) return;
  }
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
