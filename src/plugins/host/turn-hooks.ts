// A turn as Wellspring's sequence of hooks.
import { abortable } from "../../base/async.ts";
import type { ObserveTurn } from "../../engines/engine.ts";
import type { Hooks } from "../../protocol/hooks.ts";

export function turnHooks(hooks: Hooks): ObserveTurn {
  return ({ chatId: sessionId, cwd, number: turn, prompt, signal }) => {
    const where = { sessionId, mode: "run", turn } as const;
    const input = prompt ?? "";
    const message = async (role: "user" | "assistant", phase: "before" | "after", content?: string) =>
      content === undefined ? [] : hooks.fire("onMessage", { ...where, role, phase, content, prompt: [] }, signal);
    return {
      prompted: () => message("user", "before", prompt),
      chatStarts({ model, access: permission, tools: offered }) {
        const tools = offered.map(({ name, description }) => ({ name, description }));
        const now = { time: Date.now(), timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone };
        return hooks.fire(
          "onSessionStart",
          { ...where, ...now, input, cwd, model, permission, tools, prompt: [] },
          signal,
        );
      },
      async ready() {
        await hooks.fire("beforeTurn", { ...where, input, cwd }, signal);
        await hooks.fire("onAgentRunSync", { sessionId, turn, input, cwd }, signal);
        await message("user", "after", prompt);
      },
      stepStarts: async (step) => void (await hooks.fire("beforeStep", { ...where, step, input }, signal)),
      stepEnded: async (step, reply) => void (await hooks.fire("afterStep", { ...where, step, reply }, signal)),
      async answered(reply) {
        await message("assistant", "before", reply);
        await message("assistant", "after", reply);
      },
      async ended({ reason, error }) {
        await abortable(hooks.fire("afterTurn", { ...where, reason, code: error?.code ?? null }), signal).catch(() => {
          // Plugins hear of a stopped turn too, but Stop does not wait for them.
        });
      },
    };
  };
}
