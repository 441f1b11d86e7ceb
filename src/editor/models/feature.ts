import type * as vscode from "vscode";
import * as z from "zod";
import type { App } from "../../app/app.ts";
import { type ModelChoice, modelChoice } from "../../chat/model-choice.ts";
import { REASONING_LEVELS } from "../../protocol/messages.ts";
import { validate } from "../../protocol/validate.ts";
import type { Feature } from "../feature.ts";
import { chooseFromAll, pickReasoning } from "./picker.ts";
import { changeKey, setUpModel } from "./set-up.ts";

export { pickModel } from "./picker.ts";

const where = z.object({ sessionId: z.string().optional() }).default({});

export function modelFeature(app: App, _context: vscode.ExtensionContext): Feature {
  /** Each command takes `(value?, {sessionId?}?)` or `({sessionId?})`, and asks when it has no value. */
  async function parse(args: unknown[]): Promise<{ value: unknown; choice: ModelChoice }> {
    const [value, options] = typeof args[0] === "object" ? [undefined, args[0]] : args;
    const { sessionId } = validate(where, options ?? undefined, "Expected {sessionId}");
    return { value, choice: await modelChoice(app, sessionId) };
  }

  async function useModel(choice: ModelChoice, model: string | undefined): Promise<{ model: string } | undefined> {
    if (model === undefined) return undefined;
    await choice.setModel(model);
    return { model };
  }

  async function useReasoning(choice: ModelChoice, given?: unknown): Promise<{ reasoning: string } | undefined> {
    const asked = validate(z.enum(REASONING_LEVELS).optional(), given, "Wrong reasoning level");
    const reasoning = asked ?? (await pickReasoning(choice.reasoning));
    if (!reasoning) return undefined;
    await choice.setReasoning(reasoning);
    return { reasoning };
  }

  return {
    commands: {
      "outrigger.model.setUp": async (...args) => useModel((await parse(args)).choice, await setUpModel(app)),
      async "outrigger.model.pick"(...args) {
        const { value, choice } = await parse(args);
        const model = validate(z.string().optional(), value, "Expected a model's id");
        const picked = model === undefined ? await chooseFromAll(app, choice) : { model };
        if (!picked || "model" in picked) return useModel(choice, picked?.model);
        return picked.action === "reasoning" ? useReasoning(choice) : useModel(choice, await setUpModel(app));
      },
      async "outrigger.model.pickReasoning"(...args) {
        const { value, choice } = await parse(args);
        return useReasoning(choice, value);
      },
      "outrigger.model.changeKey": () => changeKey(app),
    },
  };
}
