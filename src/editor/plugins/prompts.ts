// The questions that the plugin commands ask. Each resolves with `undefined` or `false` when the user backs out.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import { readJson } from "../../disk/files.ts";
import type { Consent } from "../../plugins/install/consent.ts";
import { consentText } from "../../plugins/install/consent.ts";
import type { PluginInfo } from "../../plugins/install/installed-plugins.ts";
import { checkNewName } from "../../plugins/install/scaffold.ts";
import { commandTitle } from "../../plugins/install/startup-index.ts";
import type { CommandSpec } from "../../plugins/protocol/description.ts";
import { confirm, notify, plainLabel } from "../notify.ts";
import { splitArguments } from "./split-arguments.ts";
import { STATUS } from "./tree.ts";

const { window } = vscode;

export const askConsent: Consent = async (request) => {
  const { title, paragraphs, action } = consentText(request);
  return confirm(title, paragraphs.join("\n\n"), action);
};

export async function askTrust(id: string, problem: string): Promise<boolean> {
  const detail = [
    `${id} could then do all that you can: read your files and keys, run programs and use the network. Its list of permissions would not hold it back.`,
    `There is no sandbox on this machine: ${problem}`,
  ].join("\n\n");
  return confirm(`Run ${id} without a sandbox?`, detail, `Trust ${id}`);
}

export async function askRemoval(
  plugin: PluginInfo,
  dependents: string[],
): Promise<{ deleteData: boolean } | undefined> {
  const detail = [
    "Its data and settings are kept for a later install, unless you delete them too.",
    plugin.linked && `The linked folder ${plugin.source} stays as it is.`,
    dependents.length > 0 && `These plugins need it and will stop: ${dependents.join(", ")}.`,
  ];
  const options = { modal: true, detail: detail.filter(Boolean).join("\n\n") };
  const answer = await window.showWarningMessage(
    `Remove the plugin ${plugin.id}?`,
    options,
    "Remove",
    "Remove with Data",
  );
  return answer && { deleteData: answer === "Remove with Data" };
}

export async function pickFolder(title: string, openLabel: string): Promise<string | undefined> {
  const defaultUri = vscode.workspace.workspaceFolders?.[0]?.uri;
  const options = { title, openLabel, defaultUri, canSelectFolders: true, canSelectFiles: false };
  return (await window.showOpenDialog(options))?.[0]?.fsPath;
}

async function pickArchive(): Promise<string | undefined> {
  const filters = { Archives: ["zip", "tgz", "gz"] };
  return (await window.showOpenDialog({ title: "Install Plugin", openLabel: "Install", filters }))?.[0]?.fsPath;
}

interface SourceItem extends vscode.QuickPickItem {
  source?: () => string | undefined | Thenable<string | undefined>;
}

async function exampleItems(root: string): Promise<SourceItem[]> {
  const folders = (await readdir(root, { withFileTypes: true })).filter((entry) => entry.isDirectory());
  const read = async ({ name }: { name: string }): Promise<SourceItem> => {
    const { description } = (await readJson(join(root, name, "package.json"))) as { description?: string };
    return { label: `$(extensions) ${name}`, description, source: () => `example:${name}` };
  };
  return Promise.all(folders.map(read));
}

/** One box that takes a typed or pasted source, above a list of other ways to find one. */
export async function pickSource(examples: string, offered: PluginInfo[]): Promise<string | undefined> {
  const heading = (label: string): SourceItem => ({ label, kind: vscode.QuickPickItemKind.Separator });
  const typeAfter = (value: string, prompt: string) => () =>
    window.showInputBox({ title: "Install Plugin", value, valueSelection: [value.length, value.length], prompt });
  const choices: SourceItem[] = [
    { label: "$(folder) Folder…", source: () => pickFolder("Install Plugin", "Install") },
    { label: "$(file-zip) Zip File…", source: pickArchive },
    { label: "$(package) npm Package…", source: typeAfter("npm:", "npm:name or npm:name@version") },
    {
      label: "$(github) GitHub Repository…",
      source: typeAfter("github:", "github:owner/repository, with @tag if you like"),
    },
    heading("in this repository"),
    ...offered.map(({ id, source }) => ({ label: `$(repo) ${plainLabel(id)}`, source: () => source })),
    heading("examples"),
    ...(await exampleItems(examples)),
  ];
  const picker = window.createQuickPick<SourceItem>();
  picker.title = "Install Plugin";
  picker.placeholder = "Type a path, npm:name or github:owner/repository, or choose below";
  picker.ignoreFocusOut = true;
  picker.items = choices;
  const looksLikeSource = (): boolean => /[:/\\.]/.test(picker.value);
  picker.onDidChangeValue((value) => {
    picker.items = looksLikeSource() ? [{ label: `Install ${plainLabel(value)}`, alwaysShow: true }] : choices;
  });
  const chosen = await new Promise<SourceItem["source"]>((resolve) => {
    picker.onDidAccept(() => {
      const { value, selectedItems } = picker;
      // After a paste, Enter can arrive before the list has followed the text.
      resolve((!looksLikeSource() && selectedItems[0]?.source) || (() => value));
    });
    picker.onDidHide(() => resolve(undefined));
    picker.show();
  });
  picker.dispose();
  return (await chosen?.()) || undefined;
}

function offerInstall(message: string): undefined {
  void notify("info", message, "Install Plugin…").then(
    (choice) => choice && vscode.commands.executeCommand("outrigger.plugins.install"),
  );
  return undefined;
}

export async function pickPlugin(plugins: PluginInfo[], verb: string): Promise<string | undefined> {
  if (plugins.length === 0) return offerInstall(`There is no plugin to ${verb}.`);
  const items = plugins.map(({ id, name, status }) => ({
    id,
    label: plainLabel(name),
    description: plainLabel(`${id} · ${STATUS[status].words}`),
  }));
  return (await window.showQuickPick(items, { placeHolder: `The plugin to ${verb}`, matchOnDescription: true }))?.id;
}

export async function pickCommand(plugins: PluginInfo[]): Promise<{ id: string; spec: CommandSpec } | undefined> {
  const items = plugins.flatMap(({ id, name, description }) =>
    (description?.commands ?? []).map((spec) => ({
      id,
      spec,
      label: plainLabel(commandTitle(name, spec)),
      description: [spec.name, ...spec.aliases].join(", "),
    })),
  );
  if (items.length === 0) return offerInstall("No enabled plugin has a command.");
  return window.showQuickPick(items, { placeHolder: "The plugin command to run", matchOnDescription: true });
}

export async function askArguments({ name, usage }: CommandSpec): Promise<string[] | undefined> {
  const typed = await window.showInputBox({
    title: `Arguments for ${name}`,
    // A prompt would turn a plugin's text into links; a placeholder does not.
    placeHolder: usage,
    prompt: "Separate them with spaces, and quote one that has a space. Leave empty for none.",
    validateInput: (value) => (splitArguments(value) ? undefined : "A quote is not closed."),
  });
  return typed === undefined ? undefined : splitArguments(typed);
}

export function askNewName(): Thenable<string | undefined> {
  return window.showInputBox({
    title: "Create Plugin",
    prompt: "The new plugin's name",
    placeHolder: "my-plugin",
    validateInput: checkNewName,
  });
}
