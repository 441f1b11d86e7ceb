import * as vscode from "vscode";
import type { App } from "../../app/app.ts";
import { messageOf } from "../../base/errors.ts";
import type { Chat } from "../../chat/chat.ts";
import type { ListedModel } from "../../models/listing.ts";
import { splitModelId } from "../../models/models.ts";
import { EDITOR_PROVIDER } from "../../models/providers.ts";
import { REASONING_LEVELS, type Reasoning } from "../../protocol/messages.ts";
import type { Dialog } from "../chat/dialog.ts";
import { plainLabel } from "../notify.ts";

export type Choice = { model: string } | { action: "set-up" | "reasoning" };
type Item = vscode.QuickPickItem & { choice?: Choice };

export interface Source {
  id: string;
  name: string;
  models: Promise<ListedModel[]>;
  /** Shows no row when it fails: the user never asked for it. */
  optional?: boolean;
}

const separator = (label: string): Item => ({ label, kind: vscode.QuickPickItemKind.Separator });
const modelOf = ({ choice }: Item): string | undefined => (choice && "model" in choice ? choice.model : undefined);
const tokens = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 0 });

/** The providers that can be used as they are, each already being asked for its models. */
async function usableSources({ models }: App, model: string, signal: AbortSignal): Promise<Source[]> {
  const current = splitModelId(model).providerId;
  const usable = (await models.providers()).filter(
    ({ id, key, needsKey, builtin }) => key || !needsKey || !builtin || id === current,
  );
  const sources = usable.map(({ id, name, builtin, key, models: named }) => ({
    id,
    name,
    optional: builtin && !key && id !== current,
    models: models.fetchModels(id, { signal }).then(
      (listed) => [
        ...named.filter((own) => !listed.some((model) => model.id === own)).map((own) => ({ id: own })),
        ...listed,
      ],
      (error: unknown) => (named.length > 0 ? named.map((own) => ({ id: own })) : Promise.reject(error)),
    ),
  }));
  const editor = { id: EDITOR_PROVIDER, name: "Editor", optional: true, models: models.fetchModels(EDITOR_PROVIDER) };
  return [...sources, editor].sort((a, b) => Number(b.id === current) - Number(a.id === current));
}

async function rowsOf(source: Source, current: string | undefined): Promise<Item[]> {
  try {
    return (await source.models).map(({ id, name, contextWindow }) => {
      const model = `${source.id}/${id}`;
      const facts = [
        name && model,
        contextWindow && `${tokens.format(contextWindow)} context`,
        model === current && "current",
      ];
      return {
        label: plainLabel(name ?? id),
        description: plainLabel(facts.filter(Boolean).join(" · ")),
        choice: { model },
      };
    });
  } catch (error) {
    if (source.optional) return [];
    return [
      {
        label: `$(warning) ${plainLabel(source.name)}`,
        detail: plainLabel(messageOf(error)),
        choice: { action: "set-up" },
      },
    ];
  }
}

/** Opens at once and fills as each provider answers. A name that no provider lists can be typed. */
export function chooseModel(
  dialog: Dialog,
  sources: Source[],
  current?: Pick<Chat, "model" | "reasoning">,
): Promise<Choice | undefined> {
  const picker = vscode.window.createQuickPick<Item>();
  const [only] = sources.length === 1 ? sources : [];
  const groups: Item[][] = sources.map(() => []);
  const actions: Item[] = [
    separator(""),
    {
      label: "$(lightbulb) Reasoning Level…",
      description: current?.reasoning,
      choice: { action: "reasoning" },
    },
    { label: "$(add) Set Up a Provider…", choice: { action: "set-up" } },
  ];
  let open = true;
  let typedRow = false;
  const render = (): void => {
    const rows = groups.flat();
    const text = picker.value.trim();
    const model = only && !text.startsWith(`${only.id}/`) ? `${only.id}/${text}` : text;
    const { providerId, name } = splitModelId(model);
    const listed = rows.some((row) => modelOf(row) === model);
    typedRow = name !== "" && !listed && sources.some(({ id }) => id === providerId);
    // The text goes in the detail, which is not matched, so that this row sorts below the listed models.
    const typed = {
      label: "$(edit) Use the name as typed",
      detail: plainLabel(model),
      alwaysShow: true,
      choice: { model },
    };
    const [active] = picker.activeItems;
    picker.items = [...rows, ...(typedRow ? [typed] : []), ...(current ? actions : [])];
    // A provider that answers late must not move the user's place in the list.
    const place =
      active && rows.includes(active) ? active : current && rows.find((row) => modelOf(row) === current.model);
    if (place && !text) picker.activeItems = [place];
  };
  Object.assign(picker, {
    title: only ? `Pick a Model from ${only.name}` : "Pick a Model",
    placeholder: only ? "Search, or type a model's name" : "Search, or type provider/model",
    matchOnDescription: true,
    ignoreFocusOut: only !== undefined,
    busy: true,
  });
  const filling = sources.map(async (source, index) => {
    const rows = await rowsOf(source, current?.model);
    if (!open || rows.length === 0) return;
    groups[index] = [separator(source.name), ...rows];
    render();
  });
  void Promise.all(filling).then(() => {
    if (open) picker.busy = false;
  });
  render();
  return dialog.ask<Choice>(picker, (answer, over) => {
    over.addEventListener("abort", () => {
      open = false;
    });
    picker.onDidChangeValue((value) => open && (only || typedRow || value.includes("/")) && render());
    picker.onDidAccept(() => picker.selectedItems[0]?.choice && answer(picker.selectedItems[0].choice));
  });
}

/** With `current` it marks that model, and offers the reasoning level and the set-up too. */
export async function chooseFromAll(
  app: App,
  dialog: Dialog,
  current?: Pick<Chat, "model" | "reasoning">,
): Promise<Choice | undefined> {
  const closed = new AbortController();
  const sources = await usableSources(app, current?.model ?? "", closed.signal);
  return chooseModel(dialog, sources, current).finally(() => closed.abort());
}

/** Only asks: no setting is changed. */
export async function pickModel(app: App, dialog: Dialog): Promise<string | undefined> {
  const choice = await chooseFromAll(app, dialog);
  return choice && "model" in choice ? choice.model : undefined;
}

const LEVELS: Record<Reasoning, string> = {
  default: "The model's own choice",
  off: "No thinking, or the least that the model allows",
  low: "Fast and cheap",
  medium: "For everyday work",
  high: "For hard problems",
  max: "The most that the model allows",
};

export async function pickReasoning(dialog: Dialog, current: Reasoning): Promise<Reasoning | undefined> {
  const items = REASONING_LEVELS.map((level) => ({
    label: level,
    description: level === current ? `${LEVELS[level]} · current` : LEVELS[level],
  }));
  return (await dialog.pick(items, { title: "Pick a Reasoning Level" }))?.label;
}
