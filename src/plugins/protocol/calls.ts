// What the host asks of a plugin. What a plugin asks of the host is in `methods.ts`.
import type { AgentHookName } from "../../protocol/hooks.ts";
import type { Permission } from "./permissions.ts";

/** The descriptor of the connection inside the sandbox. Standard output and error stay free for the log. */
export const CHANNEL_FD = 3;

/** Each hook, with the class that Wellspring gives its event. */
export const HOOK_EVENT_CLASSES = {
  onMessage: "SessionMessageEvent",
  onSessionStart: "SessionStartEvent",
  beforeTurn: "BeforeTurnEvent",
  beforeStep: "BeforeStepEvent",
  afterStep: "AfterStepEvent",
  afterTurn: "AfterTurnEvent",
  onAgentRunSync: "AgentRunEvent",
  onAgentRunAsync: "AgentAsyncTaskEvent",
  onAgentAsyncTaskComplete: "AgentAsyncTaskCompleteEvent",
  onAgentCallTool: "AgentCallToolEvent",
  onAgentAsk: "AgentAskEvent",
  onAgentRead: "AgentReadEvent",
  onAgentQueryTask: "AgentQueryTaskEvent",
  onAgentSubmit: "AgentSubmitEvent",
  onAgentSetTasks: "AgentSetTasksEvent",
  onAgentSetGoal: "AgentSetGoalEvent",
  onAgentRequestPermission: "AgentRequestPermissionEvent",
  onUserAnswer: "UserAnswerEvent",
  onInit: null,
  onShutdown: null,
} as const satisfies Record<AgentHookName | "onInit" | "onShutdown", string | null>;

export type HookName = keyof typeof HOOK_EVENT_CLASSES;
export const HOOK_NAMES = Object.keys(HOOK_EVENT_CLASSES) as HookName[];

export type HostStatus = "starting" | "running" | "stopping" | "stopped";

/** All that a plugin is told at launch. */
export interface PluginLaunch {
  dir: string;
  entry: string;
  permissions: readonly Permission[];
  /** The names in the method table, from which the runtime makes its stubs. */
  methods: readonly string[];
  dataDir: string;
  /** Empty unless a permission lets the plugin know it. */
  workspace: string;
  pluginConfig: object;
  /** Present with the `getHost` permission. */
  host?: {
    os: { platform: string; arch: string; release: string; node: string; cwd: string };
    plugins: { id: string; name: string; version: string; deps: string[]; commands: string[]; status: string }[];
  };
}

export interface HttpRequestHead {
  method: string;
  url: string;
  headers: Record<string, string>;
  remoteAddress: string;
}

/** The arguments of each call. The host validates what comes back. */
export interface PluginCalls {
  /** Imports the entry and runs `setup()`. The payload is what the plugin last gave to `runtime.keepCompiled`. */
  load: [launch: PluginLaunch, compiled: Uint8Array];
  init: [];
  ping: [];
  command: [name: string, argv: string[]];
  tool: [name: string, args: object, workspace: string];
  hook: [name: HookName, event?: object];
  /** Aborts the signal of the command or tool call that the request's context names. */
  cancel: [];
  event: [name: string, data: unknown];
  agentEvent: [streamId: number, event: object];
  httpRequest: [serverId: number, requestId: number, head: HttpRequestHead, body: Uint8Array];
  httpAbort: [requestId: number];
  socketOpen: [serverId: number, connectionId: string, head: HttpRequestHead];
  socketMessage: [connectionId: string, data: Uint8Array, binary: boolean];
  socketClose: [connectionId: string, code: number, reason: string];
}
