// Our own agent loop, on any model.
import { abortable } from "../../base/async.ts";
import { modelContext, remembered, textOf } from "../../chat-log/context.ts";
import { type Model, type ResolveModel, UNWATCHED } from "../../models/model.ts";
import type { ChatHost, Engine, OpenEngine } from "../engine.ts";
import { compact, roomFor } from "./compaction.ts";
import { prefixOf, preparePrefix, type ReadInstructions } from "./prefix.ts";
import { runSteps } from "./steps.ts";

export function nativeEngine(resolveModel: ResolveModel, instructions: ReadInstructions): OpenEngine {
  return (chat: ChatHost): Engine => {
    let lastModel: Model | undefined;
    const nextModel = async (): Promise<Model> => {
      lastModel = await resolveModel(chat.model);
      return lastModel;
    };
    const outsideTurn = (signal: AbortSignal) =>
      abortable(Promise.all([resolveModel(chat.model), chat.tools().then((tools) => prefixOf(chat, tools))]), signal);
    return {
      get contextWindow() {
        return lastModel?.contextWindow;
      },
      async run(turn) {
        const prefix = await abortable(preparePrefix(chat, turn, instructions), turn.signal);
        await turn.observer.ready();
        await runSteps(chat, turn, prefix, nextModel);
      },
      async compact(focus, signal) {
        const [model, prefix] = await outsideTurn(signal);
        return compact(chat, { model, prefix, room: roomFor(model, prefix), signal, focus });
      },
      async askAside(text, signal) {
        const { messages, cacheMarks } = modelContext(remembered(chat.log));
        const [model, prefix] = await outsideTurn(signal);
        const request = { ...prefix, cacheMarks, reasoning: chat.reasoning };
        const reply = await model.complete(
          { ...request, messages: [...messages, { role: "user", text }] },
          UNWATCHED,
          signal,
        );
        if (reply.usage) chat.log.append({ type: "usage", usage: reply.usage });
        return textOf(reply).trim();
      },
    };
  };
}
