import * as vscode from "vscode";
import type { Disposable } from "../../base/disposable.ts";
import { logFailure } from "../../base/errors.ts";
import type { TerminalApi } from "../../terminals/api.ts";

/** The servers of a test run come and go sooner, and a tunnel stays until the user closes it. */
const SETTLE_MS = 1_500;

/** In a remote window, has the editor carry the port of each confined server to the user's own machine. */
export function forwardServerPorts(terminals: TerminalApi): Disposable {
  const seen = new Set<string>();
  return terminals.onDidChange(({ id, traffic }) => {
    for (const { outside } of vscode.env.remoteName ? (traffic?.servers ?? []) : []) {
      const key = `${id} ${outside}`;
      if (!outside || seen.has(key)) continue;
      seen.add(key);
      setTimeout(() => {
        seen.delete(key);
        if (!terminals.find(id)?.traffic?.servers?.some((server) => server.outside === outside)) return;
        const address = vscode.Uri.parse(`http://localhost:${outside}`);
        vscode.env.asExternalUri(address).then(undefined, logFailure(`Port ${outside} was not forwarded`));
      }, SETTLE_MS);
    }
  });
}
