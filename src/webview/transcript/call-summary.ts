import { oneLine } from "../../base/text.ts";
import type { ToolCall } from "../../protocol/messages.ts";

const MAX_SUBJECT_CHARS = 200;

export interface CallSummary {
  icon: string;
  verb: string;
  subject: string;
  /** The call in full, where the line and the result do not already say it. */
  input?: string;
}

type Arguments = Record<string, unknown>;

const words = (...values: unknown[]): string =>
  values
    .flat()
    .filter((value) => typeof value === "string" || typeof value === "number")
    .join(" ");

function parse(text: string): Arguments | undefined {
  try {
    const value: unknown = JSON.parse(text || "{}");
    return typeof value === "object" && value !== null ? (value as Arguments) : undefined;
  } catch {
    return undefined;
  }
}

function describe(name: string, args: Arguments): CallSummary {
  switch (name) {
    case "read":
      return { icon: "file", verb: "Read", subject: words(args.path) + (args.offset ? `:${words(args.offset)}` : "") };
    case "write":
      return { icon: "new-file", verb: "Write", subject: words(args.path) };
    case "edit":
      return { icon: "edit", verb: "Edit", subject: words(args.path) };
    case "search": {
      const where = words(args.path, args.glob);
      return args.pattern
        ? { icon: "search", verb: "Search", subject: words(args.pattern, where ? ["in", where] : []) }
        : { icon: "list-tree", verb: "List", subject: where || "files" };
    }
    case "shell":
      return { icon: "terminal", verb: "Run", subject: words(args.command), input: `$ ${words(args.command)}` };
    case "process": {
      const subject = words(args.action, args.id, args.keys, args.literal, args.data, args.text, args.until);
      return { icon: "terminal", verb: "Process", subject };
    }
    case "ask_user":
      return {
        icon: "question",
        verb: "Ask",
        subject: words(args.question).replace(/\*\*|`/g, ""),
        input: words(args.question),
      };
    case "set_goal":
      return { icon: "target", verb: "Set goal", subject: words(args.goal) };
    case "set_tasks":
      return { icon: "checklist", verb: "Update tasks", subject: "" };
    case "submit_result":
      return { icon: "pass", verb: "Submit result", subject: "" };
    case "start_task":
      return { icon: "run-all", verb: "Start task", subject: words(args.task), input: words(args.task) };
    case "check_task":
      return { icon: "run-all", verb: "Check task", subject: words(args.id) };
    default: {
      const [, server, tool] = /^mcp__(.+?)__(.+)$/.exec(name) ?? [];
      const [icon, verb] = tool ? ["mcp", `${server}: ${tool}`] : ["tools", name];
      return { icon, verb, subject: words(...Object.values(args)), input: JSON.stringify(args, null, 2) };
    }
  }
}

/** A call as one line. Its arguments are the model's, so they may be anything. */
export function summarize(call: ToolCall): CallSummary {
  const args = parse(call.arguments);
  const summary = args ? describe(call.name, args) : { ...describe(call.name, {}), input: call.arguments };
  return { ...summary, subject: oneLine(summary.subject, MAX_SUBJECT_CHARS) };
}
