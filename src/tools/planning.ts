import * as z from "zod";
import { defineTool, type PreparedCall, type Tool } from "./tool.ts";

const MAX_TASKS = 100;
const line = z.string().trim().min(1).max(1_000);

/** A call that touches nothing but the chat. */
export function withinChat(run: () => Promise<string>): PreparedCall {
  return { need: { kind: "none" }, run: async () => ({ ok: true, text: await run() }) };
}

const askUser = defineTool({
  name: "ask_user",
  description:
    "Ask the user a question and wait for the answer. For choices that are theirs, not for permission to go on.",
  schema: z.object({
    question: z.string().trim().min(1).max(10_000),
    options: z.array(line).max(10).optional().describe("Likely answers. The user can also type another."),
  }),
  prepare: ({ question, options }, context) =>
    withinChat(async () => {
      const answer = await context.ask(question, options);
      return answer === null ? "The user skipped the question. Use your judgement." : `The user answered: ${answer}`;
    }),
});

const setGoal = defineTool({
  name: "set_goal",
  description:
    "State in one sentence what a long piece of work is for. The user sees it, and it outlives summaries. Empty clears it.",
  schema: z.object({ goal: z.string().trim().max(2_000) }),
  prepare: ({ goal }, context) =>
    withinChat(async () => {
      context.record({ type: "goal", goal });
      await context.hooks.fire("onAgentSetGoal", { sessionId: context.chatId, goal }, context.signal);
      return "Goal set.";
    }),
});

const setTasks = defineTool({
  name: "set_tasks",
  description: "Replace the task list that the user sees. Send the whole list each time, with one task active.",
  schema: z.object({
    tasks: z
      .array(z.object({ text: line, status: z.enum(["pending", "active", "done"]).default("pending") }))
      .max(MAX_TASKS),
  }),
  prepare: ({ tasks }, context) =>
    withinChat(async () => {
      context.record({ type: "tasks", tasks });
      const event = { sessionId: context.chatId, tasks: tasks.map(({ text }) => text) };
      await context.hooks.fire("onAgentSetTasks", event, context.signal);
      return `${tasks.filter(({ status }) => status === "done").length} of ${tasks.length} tasks are done.`;
    }),
});

const submitResult = defineTool({
  name: "submit_result",
  description: "Hand in the outcome of a goal or background task, in Markdown. An ordinary answer does not need it.",
  schema: z.object({ result: z.string().trim().min(1).max(100_000) }),
  prepare: ({ result }, context) =>
    withinChat(async () => {
      context.record({ type: "submitted", result });
      await context.hooks.fire("onAgentSubmit", { sessionId: context.chatId, result }, context.signal);
      return "Submitted and shown. End your turn without repeating it.";
    }),
});

export const planningTools: readonly Tool[] = [askUser, setGoal, setTasks, submitResult];
