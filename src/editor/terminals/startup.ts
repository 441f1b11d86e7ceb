import { existsSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { WindowClaim } from "../../disk/window-claim.ts";

interface Identity {
  claim: WindowClaim;
  inherited: string | undefined;
}

const IDENTITY = Symbol.for("outrigger.window");
const storeOf = (context: vscode.ExtensionContext): string => join(context.globalStorageUri.fsPath, "terminals");
const hasHost = (context: vscode.ExtensionContext, id: string): boolean =>
  existsSync(join(storeOf(context), "hosts", `${id}.json`));

/** Kept among the subscriptions, because activation and the features are two bundles with a copy of this module each. */
function identityOf(context: vscode.ExtensionContext): Identity {
  const kept = context.subscriptions.find(
    (entry): entry is vscode.Disposable & { [IDENTITY]: Identity } => IDENTITY in entry,
  );
  if (kept) return kept[IDENTITY];
  const claim = new WindowClaim(storeOf(context), vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? "");
  const entry = {
    [IDENTITY]: { claim, inherited: claim.inherit((id) => hasHost(context, id)) },
    dispose: () => claim.dispose(),
  };
  context.subscriptions.push(entry);
  return entry[IDENTITY];
}

/** The same after a reload, and different in each open window. Safe as a file name. */
export async function windowId(context: vscode.ExtensionContext): Promise<string> {
  return identityOf(context).claim.hold();
}

/** Whether this window left terminals to bring back. Runs during activation, so it loads nothing. */
export function hasTerminalsToRestore(context: vscode.ExtensionContext): boolean {
  const { inherited } = identityOf(context);
  return inherited !== undefined && hasHost(context, inherited);
}
