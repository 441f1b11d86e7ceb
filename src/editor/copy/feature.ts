import * as vscode from "vscode";
import * as z from "zod";
import type { App } from "../../app/app.ts";
import { logFailure, OutriggerError } from "../../base/errors.ts";
import type { SideChat } from "../../chat/side/side-chat.ts";
import { optionsArgument, textArgument } from "../chat/arguments.ts";
import type { SidePanels } from "../chat/side-panels.ts";
import type { Feature } from "../feature.ts";
import { plainLabel } from "../notify.ts";
import { applyAsking, applyQuietly } from "./apply.ts";
import { COPY_SCHEME, copyContents } from "./diffs.ts";

export function copyFeature(app: App, context: vscode.ExtensionContext, panels: SidePanels): Feature {
  context.subscriptions.push(vscode.workspace.registerTextDocumentContentProvider(COPY_SCHEME, copyContents(app)));

  // A tab sleeps after a reload until it is selected, and its try is to be compared with the others all the same.
  for (const id of app.sideChats.asleep)
    if (app.sideChats.hasCopy(id)) app.sideChats.get(id).catch(logFailure("A side chat was not brought back"));

  /** The one in front, else the only one, else the user's choice. */
  async function choose(): Promise<SideChat | undefined> {
    const tries = app.sideChats.tries();
    if (tries.length === 0) throw new OutriggerError("not-found", "No side chat has a copy. Start one with /try.");
    const items = tries.map((side) => ({ label: plainLabel(side.chat.state.title || "Side Chat"), side }));
    const obvious = tries.find(({ id }) => id === panels.active) ?? (tries.length === 1 ? tries[0] : undefined);
    return obvious ?? (await vscode.window.showQuickPick(items, { title: "Which side chat?" }))?.side;
  }

  return {
    commands: {
      async "outrigger.sideChat.apply"(given, options) {
        const id = textArgument(given, "sessionId");
        const { paths } = optionsArgument(options, { paths: z.array(z.string().min(1)) });
        const side = id === undefined ? await choose() : await app.sideChats.get(id);
        if (!side) return undefined;
        const { applied, left } = await (id === undefined ? applyAsking : applyQuietly)(app, side, paths);
        return { applied, conflicts: left.map(({ path }) => path) };
      },
    },
  };
}
