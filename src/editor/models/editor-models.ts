// The models that other extensions offer through `vscode.lm`, such as Copilot's.

import * as vscode from "vscode";
import { OutriggerError } from "../../base/errors.ts";
import type { Adapter, Attempt } from "../../models/adapter.ts";
import type { ModelPorts } from "../../models/models.ts";
import type { Message, ReplyPart } from "../../protocol/messages.ts";

/** Ids are unique only within a vendor. */
const idOf = (model: vscode.LanguageModelChat): string => `${model.vendor}/${model.id}`;

async function find(id: string): Promise<vscode.LanguageModelChat | undefined> {
  const models = await vscode.lm.selectChatModels();
  return models.find((model) => idOf(model) === id) ?? models.find((model) => model.id === id);
}

function editorMessage(message: Message): vscode.LanguageModelChatMessage {
  const { LanguageModelChatMessage: Chat, LanguageModelTextPart: Text } = vscode;
  if (message.role === "assistant") {
    return Chat.Assistant(
      message.parts.flatMap((part): (vscode.LanguageModelTextPart | vscode.LanguageModelToolCallPart)[] => {
        if (part.type === "tool-call")
          return [new vscode.LanguageModelToolCallPart(part.id, part.name, JSON.parse(part.arguments))];
        return part.type === "text" ? [new Text(part.text)] : [];
      }),
    );
  }
  const images = (message.images ?? []).map(({ data, mediaType }) =>
    vscode.LanguageModelDataPart.image(Buffer.from(data, "base64"), mediaType),
  );
  const content = [new Text(message.text), ...images];
  return Chat.User(
    message.role === "user" ? content : [new vscode.LanguageModelToolResultPart(message.callId, content)],
  );
}

async function stream(
  model: vscode.LanguageModelChat,
  attempt: Attempt,
  token: vscode.CancellationToken,
): Promise<ReplyPart[]> {
  // The API has no system role.
  const system = attempt.system ? [vscode.LanguageModelChatMessage.User(attempt.system)] : [];
  const tools = attempt.tools.map(({ parameters, ...tool }) => ({ ...tool, inputSchema: parameters }));
  const options = { tools, justification: "Outrigger's agent uses this model to answer and to work on your code." };
  const response = await model.sendRequest([...system, ...attempt.messages.map(editorMessage)], options, token);
  const parts: ReplyPart[] = [];
  for await (const part of response.stream) {
    if (part instanceof vscode.LanguageModelToolCallPart) {
      parts.push({ type: "tool-call", id: part.callId, name: part.name, arguments: JSON.stringify(part.input ?? {}) });
    } else if (part instanceof vscode.LanguageModelTextPart && !token.isCancellationRequested) {
      const last = parts.at(-1);
      if (last?.type === "text") last.text += part.value;
      else parts.push({ type: "text", text: part.value });
      attempt.sink.delta("text", part.value);
    }
  }
  return parts;
}

function adapterFor(id: string): Adapter {
  return async (attempt) => {
    const source = new vscode.CancellationTokenSource();
    const cancel = (): void => source.cancel();
    attempt.signal.addEventListener("abort", cancel);
    try {
      // Looked up each time: a model object dies when its extension signs out or reloads.
      const model = await find(id);
      if (!model) throw new OutriggerError("no-model", `The editor no longer offers "${id}". Pick another model.`);
      return { parts: await stream(model, attempt, source.token), end: "complete" };
    } catch (error) {
      if (!(error instanceof vscode.LanguageModelError) || error.code !== "NoPermissions") throw error;
      throw new OutriggerError(
        "auth",
        `Outrigger may not use "${id}". Allow it in the Accounts menu, under Manage Language Model Access.`,
      );
    } finally {
      attempt.signal.removeEventListener("abort", cancel);
      source.dispose();
    }
  };
}

export const editorModels: NonNullable<ModelPorts["editorModels"]> = {
  list: async () =>
    (await vscode.lm.selectChatModels()).map((model) => ({
      id: idOf(model),
      name: model.name,
      contextWindow: model.maxInputTokens,
    })),
  async find(id) {
    const model = await find(id);
    return model && { adapter: adapterFor(id), contextWindow: model.maxInputTokens };
  },
};
