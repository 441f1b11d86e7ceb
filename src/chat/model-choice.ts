import type { App } from "../app/app.ts";
import type { Reasoning } from "../protocol/messages.ts";
import { modelSetting, reasoningSetting } from "../protocol/settings.ts";

/** A chat's model and reasoning level. A change applies from its next step on. */
export interface ModelChoice {
  model: string;
  reasoning: Reasoning;
  /** Rejects, and changes nothing, when the provider is unknown or lacks its key. */
  setModel(model: string): Promise<void>;
  setReasoning(reasoning: Reasoning): Promise<void>;
}

/** A side chat's choice is its own. Any other chat's is the setting, so that new chats start with it too. */
export async function modelChoice(app: App, sessionId: string | undefined): Promise<ModelChoice> {
  const { settings } = app.ports;
  const chat = sessionId === undefined ? app.current() : await app.chats.open(sessionId);

  async function set(key: "model" | "reasoning", value: string): Promise<void> {
    const own = chat !== undefined && app.sideChats.find(chat.id) !== undefined;
    if (!own) await settings.update(key, value);
    if (!chat || (!own && chat.state[key] === undefined)) return;
    const { model, reasoning } = chat.state;
    chat.record({ type: "options", model, reasoning, [key]: own ? value : undefined });
  }

  return {
    model: chat?.model ?? modelSetting(settings),
    reasoning: chat?.reasoning ?? reasoningSetting(settings),
    setModel: (model) => app.models.resolve(model).then(() => set("model", model)),
    setReasoning: (reasoning) => set("reasoning", reasoning),
  };
}
