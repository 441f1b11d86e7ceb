// What "Always Allow" writes to the settings, and what "Outrigger: Permissions" lists and removes.
import * as z from "zod";
import { serial } from "../base/async.ts";
import type { Settings } from "../protocol/settings.ts";
import { validate } from "../protocol/validate.ts";

/** Each list by its setting, with what an entry gives. `shell.rules` holds several, each under its own field. */
export const REMEMBERED_LISTS = {
  "sandbox.allowHosts": "Hosts that commands reach without asking",
  "sandbox.readable": "Paths that commands may read",
  "sandbox.writable": "Paths that commands may change",
  "shell.rules.allow": "Commands that get the whole network if they ask for it",
  "shell.rules.unsandboxed": "Commands that run outside the sandbox",
  "tools.allow": "Tools that run without asking",
};
export type RememberedList = keyof typeof REMEMBERED_LISTS;

export interface Remembered {
  list: RememberedList;
  value: string;
}

const entries = z.array(z.string()).default([]);
const RULES = "shell.rules";
/** Two answers at once must not each write the list without the other's entry. */
const inTurn = serial();

export const settingOf = (list: RememberedList): string => (list.startsWith(RULES) ? RULES : list);

/** The entries are not judged here, so that a wrong one can be seen and removed. */
function open(settings: Settings, list: RememberedList): { values: string[]; save(values: string[]): Promise<void> } {
  const key = settingOf(list);
  const read = <T>(schema: z.ZodType<T>): T =>
    validate(schema, settings.get(key) ?? undefined, `Correct the setting outrigger.${key}`, "bad-setting");
  if (key === list) return { values: read(entries), save: (values) => settings.update(key, values) };
  const field = list.slice(key.length + 1);
  const rules = read(z.record(z.string(), entries).default({}));
  return { values: rules[field] ?? [], save: (values) => settings.update(key, { ...rules, [field]: values }) };
}

export function listRemembered(settings: Settings): Remembered[] {
  const lists = Object.keys(REMEMBERED_LISTS) as RememberedList[];
  return lists.flatMap((list) => open(settings, list).values.map((value) => ({ list, value })));
}

export function remember(settings: Settings, { list, value }: Remembered): Promise<void> {
  return inTurn(async () => {
    const { values, save } = open(settings, list);
    if (!values.includes(value)) await save([...values, value]);
  });
}

export function forget(settings: Settings, { list, value }: Remembered): Promise<void> {
  return inTurn(async () => {
    const { values, save } = open(settings, list);
    if (values.includes(value)) await save(values.filter((other) => other !== value));
  });
}
