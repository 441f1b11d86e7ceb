import type * as vscode from "vscode";
import * as z from "zod";
import type { App } from "../../app/app.ts";
import { REASONING_LEVELS } from "../../protocol/messages.ts";
import { reasoningSetting } from "../../protocol/settings.ts";
import { validate } from "../../protocol/validate.ts";
import type { Feature } from "../feature.ts";
import { chooseFromAll, pickReasoning } from "./picker.ts";
import { changeKey, setUpModel } from "./set-up.ts";

export { pickModel } from "./picker.ts";

export function modelFeature(app: App, _context: vscode.ExtensionContext): Feature {
  const { settings } = app.ports;

  async function use(model: string | undefined): Promise<{ model: string } | undefined> {
    if (model === undefined) return undefined;
    await app.models.resolve(model);
    await settings.update("model", model);
    return { model };
  }

  async function setReasoning(given?: unknown): Promise<{ reasoning: string } | undefined> {
    const asked = validate(z.enum(REASONING_LEVELS).optional(), given, "Wrong reasoning level");
    const reasoning = asked ?? (await pickReasoning(reasoningSetting(settings)));
    if (!reasoning) return undefined;
    await settings.update("reasoning", reasoning);
    return { reasoning };
  }

  return {
    commands: {
      "outrigger.model.setUp": async () => use(await setUpModel(app)),
      async "outrigger.model.pick"(given) {
        const model = validate(z.string().optional(), given, "Expected a model's id");
        const choice = model === undefined ? await chooseFromAll(app, true) : { model };
        if (!choice || "model" in choice) return use(choice?.model);
        return choice.action === "reasoning" ? setReasoning() : use(await setUpModel(app));
      },
      "outrigger.model.pickReasoning": setReasoning,
      "outrigger.model.changeKey": () => changeKey(app),
    },
  };
}
