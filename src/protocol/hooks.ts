import type { Access } from "./access.ts";
import type { TurnEnd } from "./events.ts";

interface InSession {
  sessionId: string;
}
interface InTurn extends InSession {
  /** Wellspring's `chat` is a turn without tools, which Outrigger does not have. */
  mode: "chat" | "run";
  turn: number;
}
interface InStep extends InSession {
  turn: number;
  step: number;
}

/** The hooks that the agent fires, with the fields that Wellspring documents. */
export interface AgentHookEvents {
  onMessage: InTurn & { role: "user" | "assistant"; phase: "before" | "after"; content: string; prompt: string[] };
  onSessionStart: InTurn & {
    input: string;
    cwd: string;
    /** Milliseconds since 1970. */
    time: number;
    timeZone: string;
    model: string;
    permission: Access;
    tools: { name: string; description: string }[];
    prompt: string[];
  };
  beforeTurn: InTurn & { input: string; cwd: string };
  beforeStep: InTurn & { step: number; input: string };
  afterStep: InTurn & { step: number; reply: string };
  afterTurn: InTurn & { reason: TurnEnd; code: string | null };
  onAgentRunSync: InSession & { turn: number; input: string; cwd: string };
  onAgentRunAsync: InSession & { taskId: string; task: string; cwd: string };
  onAgentAsyncTaskComplete: InSession & { taskId: string; status: TurnEnd; result: string; error: string | null };
  onAgentCallTool: InStep & { callId: string; name: string; arguments: string };
  onAgentAsk: InStep & { askId: string; question: string; options?: string[] };
  onAgentRead: InStep & { path: string; content: string | null };
  onAgentQueryTask: InSession & { query?: string };
  onAgentSubmit: InSession & { result: string };
  onAgentSetTasks: InSession & { tasks: string[] };
  onAgentSetGoal: InSession & { goal: string };
  onAgentRequestPermission: InSession & { action: string; resource?: string };
  onUserAnswer: InSession & { askId: string; answer: string };
}

export type AgentHookName = keyof AgentHookEvents;

export interface Hooks {
  /** Runs the handlers in order and never rejects. Resolves with `prompt` as they left it, or `[]` for an event without one. */
  fire<N extends AgentHookName>(name: N, event: AgentHookEvents[N], signal?: AbortSignal): Promise<string[]>;
}
