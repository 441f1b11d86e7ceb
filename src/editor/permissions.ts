// "Outrigger: Permissions": all that the user has allowed for good, and a way to take each back.
import * as vscode from "vscode";
import * as z from "zod";
import { messageOf } from "../base/errors.ts";
import type { Settings } from "../protocol/settings.ts";
import { validate } from "../protocol/validate.ts";
import { forget, listRemembered, REMEMBERED_LISTS, type Remembered, type RememberedList } from "../tools/remembered.ts";
import { notify, plainLabel } from "./notify.ts";

const lists = Object.keys(REMEMBERED_LISTS) as RememberedList[];
const argumentsSchema = z.object({ remove: z.object({ list: z.enum(lists), value: z.string() }).optional() });

type Item = vscode.QuickPickItem & { entry?: Remembered };

function itemsOf(entries: Remembered[]): Item[] {
  const buttons = [{ iconPath: new vscode.ThemeIcon("trash"), tooltip: "Remove" }];
  return entries.map((entry) => ({
    entry,
    buttons,
    label: plainLabel(entry.value),
    description: REMEMBERED_LISTS[entry.list],
  }));
}

function showPicker(settings: Settings): void {
  const first = listRemembered(settings);
  const picker = vscode.window.createQuickPick<Item>();
  const show = (entries: Remembered[]): void => {
    picker.items = itemsOf(entries);
    picker.placeholder =
      entries.length > 0
        ? "Tick what Outrigger should ask about again, and press Enter"
        : "Nothing is remembered. “Always Allow” in an approval adds to this list.";
  };
  const remove = async (items: readonly Item[]): Promise<void> => {
    try {
      for (const { entry } of items) if (entry) await forget(settings, entry);
      const left = listRemembered(settings);
      show(left);
      const stays = items.find(({ entry }) =>
        left.some(({ list, value }) => list === entry?.list && value === entry.value),
      );
      if (stays) void notify("warning", `${stays.label} is also set in another settings file. Remove it there.`);
    } catch (error) {
      void notify("error", `It was not removed: ${messageOf(error)}`);
    }
  };
  Object.assign(picker, { title: "Outrigger: Permissions", canSelectMany: true, matchOnDescription: true });
  picker.onDidTriggerItemButton(({ item }) => remove([item]));
  picker.onDidAccept(() => (picker.selectedItems.length > 0 ? remove(picker.selectedItems) : picker.hide()));
  picker.onDidHide(() => picker.dispose());
  show(first);
  picker.show();
}

/** With an argument it shows nothing, and resolves with the entries that are left. */
export async function permissionsCommand(settings: Settings, given: unknown): Promise<Remembered[] | undefined> {
  if (given === undefined) return void showPicker(settings);
  const { remove } = validate(argumentsSchema, given, "Wrong arguments for outrigger.permissions");
  if (remove) await forget(settings, remove);
  return listRemembered(settings);
}
