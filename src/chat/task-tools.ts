import * as z from "zod";
import { abortable } from "../base/async.ts";
import { OutriggerError } from "../base/errors.ts";
import { withinChat } from "../tools/planning.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import { type BackgroundTasks, describeTask } from "./background-tasks.ts";
import type { Chat } from "./chat.ts";

export function backgroundTaskTools(tasks: BackgroundTasks, chatOf: (id: string) => Chat): Tool[] {
  const start = defineTool({
    name: "start_task",
    description:
      "Start another agent on a separate piece of work, such as a wide search. It sees nothing of this chat, so say all that it needs. You are told when it finishes.",
    schema: z.object({ task: z.string().trim().min(1).max(100_000) }),
    prepare: ({ task }, context) =>
      withinChat(
        async () => `Started background task ${tasks.start(chatOf(context.chatId), task, context.callId).id}.`,
      ),
  });
  const query = defineTool({
    name: "check_task",
    description: "The status or report of a background task, or of all of them without an id.",
    schema: z.object({
      id: z.string().optional(),
      wait: z.boolean().optional().describe("Wait until it has finished."),
    }),
    prepare: ({ id, wait }, { chatId, hooks, signal }) =>
      withinChat(async () => {
        await hooks.fire("onAgentQueryTask", { sessionId: chatId, query: id }, signal);
        const found = tasks.of(chatId).filter((task) => !id || task.id === id);
        if (id && found.length === 0) throw new OutriggerError("not-found", `This chat has no background task ${id}.`);
        if (wait) {
          for (const task of found) task.awaited = true;
          await abortable(Promise.all(found.map(({ done }) => done)), signal);
        }
        return found.map(describeTask).join("\n\n") || "This chat has no background tasks.";
      }),
  });
  return [start, query];
}
