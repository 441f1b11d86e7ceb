// Where in the workspace a plugin's call may act.
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { OutriggerError, refuse } from "../../../base/errors.ts";
import { unlessMissing } from "../../../disk/files.ts";
import { isInside, resolveLinks } from "../../../disk/paths.ts";
import { isHidden } from "../../../policy/paths.ts";
import type { Call, PluginHost } from "./host.ts";

/** The folder of the call's chat, else the first of the workspace. */
export async function workspaceOf({ environment }: PluginHost, call: Call): Promise<string> {
  const { roots } = await environment.boundary();
  const cwd = call.tool && (await resolveLinks(call.tool.cwd));
  const folder = cwd && roots.some((root) => isInside(root, cwd)) ? cwd : roots[0];
  if (!folder) throw new OutriggerError("no-workspace", "No folder is open. Open one first.");
  return folder;
}

/** An existing folder that holds no credentials, free of links. A relative `path` starts at the workspace. */
export async function visibleFolder(host: PluginHost, call: Call, path: string): Promise<string> {
  const boundary = await host.environment.boundary();
  const folder = await resolveLinks(resolve(call.tool?.cwd ?? boundary.roots[0] ?? "/", path));
  if (isHidden(boundary, folder)) refuse(`${path} holds credentials or the editor's own state.`);
  if ((await unlessMissing(stat(folder)))?.isDirectory()) return folder;
  throw new OutriggerError("bad-folder", `${path} is not a folder.`);
}

export async function workspaceFolder(host: PluginHost, call: Call, path: string): Promise<string> {
  const { roots } = await host.environment.boundary();
  const folder = await resolveLinks(resolve(await workspaceOf(host, call), path));
  if (!roots.some((root) => isInside(root, folder))) refuse(`${path} is outside the workspace.`);
  return visibleFolder(host, call, folder);
}
