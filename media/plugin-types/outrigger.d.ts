// The types of Outrigger's plugin API, version 1. They need no other package.

declare module "outrigger" {
  type Awaitable<T> = T | Promise<T>;
  type TurnEnd = "completed" | "cancelled" | "failed";

  /** What the entry's `setup()` returns. */
  export interface PluginDefinition {
    id: string;
    name: string;
    version: string;
    status: "ok" | "failed";
    description?: string;
    /** The ids of plugins that start before this one. */
    deps?: string[];
    commands?: Command[];
    agentTools?: AgentTool[];
    /** Commands, tools and hooks count only if they are registered by the time that this ends. */
    init?(api: PluginApi): unknown;
  }
  export type WellspringPlugin = PluginDefinition;

  export interface Command {
    /** 2 to 32 lowercase letters, digits or `-`, starting with a letter. */
    name: string;
    summary: string;
    usage?: string;
    aliases?: string[];
    /** A number is the exit code. Anything else is 0. */
    run(context: CommandContext): unknown;
  }

  export interface CommandContext extends PluginValues {
    argv: string[];
    cwd: string;
    json: boolean;
    env: Record<string, string>;
    /** Empty. */
    stdin: AsyncIterable<Uint8Array>;
    stdout: { write(chunk: string | Uint8Array): boolean };
    stderr: { write(chunk: string | Uint8Array): boolean };
    /** Aborts when the user cancels the command or its time is up. */
    readonly signal: AbortSignal;
  }

  type ParamType = "string" | "number" | "integer" | "boolean" | "array" | "object";

  /** A string is the description of a string parameter. */
  export type AgentToolParamSpec =
    | string
    | {
        type?: ParamType;
        description?: string;
        enum?: readonly (string | number)[];
        optional?: boolean;
        items?: { type: ParamType };
      };

  export interface AgentTool {
    /** 2 to 64 lowercase letters, digits, `_` or `-`, starting with a letter. */
    name: string;
    introduction: { content: string; params?: Record<string, AgentToolParamSpec> };
    /** `args` match `params`. The model sees `content`, else a string `data.content`, else `data` as JSON. */
    call(
      args: Record<string, unknown>,
      options: { readonly signal: AbortSignal },
    ): Awaitable<{ success: boolean; data?: unknown; content?: string }>;
  }

  interface LogFunction {
    (message: string): void;
    (fields: object, message?: string): void;
  }

  export interface Logger extends Record<"trace" | "debug" | "info" | "warn" | "error" | "fatal", LogFunction> {
    child(fields: object): Logger;
  }

  /** Paths are relative to `root` and stay inside it. A missing file reads as `null`. */
  export interface FileApi {
    readonly root: string;
    readText(path: string): Promise<string | null>;
    readBytes(path: string): Promise<Uint8Array | null>;
    readJson<T = unknown>(path: string): Promise<T | null>;
    writeText(path: string, text: string): Promise<void>;
    writeBytes(path: string, bytes: Uint8Array): Promise<void>;
    writeJson(path: string, value: unknown): Promise<void>;
    list(path?: string): Promise<HostFileEntry[]>;
    stat(path: string): Promise<HostFileStat | null>;
    exists(path: string): Promise<boolean>;
    mkdir(path: string): Promise<void>;
    remove(path: string): Promise<void>;
  }

  /** `dataDir` is two levels above the plugin's data folder, and the others are that folder. */
  export type Paths = Record<"configDir" | "dataDir" | "cacheDir" | "logDir", string> & { sources: object };

  interface PluginValues {
    paths: Paths;
    /** Wellspring's sections, without the user's settings in them. */
    config: Record<string, unknown>;
    /** What the user wrote in this plugin's config file. */
    pluginConfig: Record<string, unknown>;
    pluginDataDir: string;
    logger: Logger;
    /** In a command, `print` and `info` are its stdout and the others its stderr. Elsewhere they go to the log. */
    output: Record<"print" | "info" | "warn" | "error", (text?: string) => void>;
    /** The plugin's data folder. */
    fs: FileApi;
    workspaceFs: FileApi;
  }

  export interface PluginApi extends PluginValues {
    apiVersion: 1;
    plugin: { id: string; name: string; version: string };
    registerCommand(command: Command): void;
    registerAgentTool(tool: AgentTool): void;
    /** The data folder of a plugin that `deps` join to this one, else `null`. */
    pluginData(id: string): Promise<FileApi | null>;
    fileRoots: { open(absoluteFolder: string): Promise<FileApi> };
    http: { createServer(options: HttpServerOptions, handler: HttpHandler): Promise<HttpServerHandle> };
    agent: AgentMethods & {
      stream(input: AgentChatInput, onEvent: (event: AgentStreamEvent) => unknown): Promise<AgentChatResult>;
    };
    plugins: PluginsMethods & {
      install(input: { filename: string; dataBase64: string; force?: boolean }): Promise<HostPluginChange>;
    };
    capabilities: CapabilitiesMethods;
    exec: ExecMethods;
    pty: PtyMethods;
    models: ModelsMethods;
    network: NetworkMethods;
    workspaces: WorkspacesMethods;
    migrate: MigrateMethods;
  }

  export interface AgentApprovalRequest {
    approvalId: string;
    /** The whole command, or the path or tool. */
    command: string;
    argv: string[];
    cwd: string;
    currentPermission: Access;
    requestedPermission?: Access;
    justification: string;
    network?: boolean;
  }

  export type AgentStreamEvent =
    | { type: "session"; sessionId: string; turn: number }
    | { type: "delta" | "reasoning"; text: string }
    | { type: "step"; turn: number; step: number }
    | { type: "tool"; id: string; name: string; phase: "start"; arguments: string }
    | { type: "tool"; id: string; name: string; phase: "end"; ok: boolean; result: string; truncated: boolean }
    | { type: "ask"; request: { askId: string; question: string; options?: string[] } }
    | { type: "approval"; request: AgentApprovalRequest };

  export interface HttpRequest {
    method: string;
    url: string;
    headers: Record<string, string>;
    /** Base64. */
    body: string;
    remoteAddress: string;
  }

  export interface HttpResponse {
    status?: number;
    headers?: Record<string, string | undefined>;
    body?: string;
    bodyEncoding?: "utf8" | "base64";
    /** The reply stays open for the handler's `stream`. */
    stream?: boolean;
  }

  export interface HttpStreamContext {
    /** Resolves when the client can take more, or with false when it has gone. */
    write(chunk: string): Promise<boolean>;
    end(): void;
  }

  export type HttpHandler = (request: HttpRequest, stream: HttpStreamContext) => Awaitable<HttpResponse>;

  export interface PluginWebSocket {
    connectionId: string;
    send(data: string | Uint8Array): Promise<unknown>;
    close(code?: number, reason?: string): Promise<unknown>;
    onMessage(listener: (data: string | Uint8Array) => unknown): void;
    onClose(listener: (code: number, reason: string) => unknown): void;
  }

  export interface HttpServerOptions {
    host?: string;
    port?: number;
    tls?: { cert: string; key: string; ca?: string };
    websocket?(socket: PluginWebSocket, request: HttpRequest): unknown;
  }

  export interface HttpServerHandle {
    serverId: string;
    host: string;
    port: number;
    close(): Promise<void>;
  }

  export class EventEntity<Data = unknown> {
    static create<Data>(data: Data): EventEntity<Data>;
    getData(): Data;
    /** Keeps the event from this plugin's later listeners. Other plugins have their own copy. */
    cancel(reason?: string): this;
    isCancelled(): boolean;
    getCancelReason(): string;
  }

  export class EventBus {
    subscribe<Data = unknown>(name: string, listener: (event: EventEntity<Data>) => unknown): () => void;
    once<Data = unknown>(name: string, listener: (event: EventEntity<Data>) => unknown): () => void;
    /** The data travels as JSON. */
    publish(name: string, event: EventEntity): void;
    clear(name: string): void;
    clearAll(): void;
  }
  export const eventBus: EventBus;

  /** As things stood when the plugin started. */
  export function getHost(): {
    getStatus(): "starting" | "running" | "stopping" | "stopped";
    getOS(): { platform: string; arch: string; release: string; node: string; cwd: string };
    getPaths(): Paths;
    getPlugins(): { id: string; name: string; version: string; deps: string[]; commands: string[]; getStatus(): string }[];
  };

  export class SessionMessage {
    sessionId: string;
    content: string | string[];
    type: string;
  }

  export class Session {
    readonly id: string;
    /** Shows a notice in the chat. The model does not see it. */
    message(content: string | string[], type?: string): Promise<SessionMessage>;
  }

  export function getSession(id: string): Promise<Session | null>;
  /** Stops all plugins in this window. */
  export function shutdown(): Promise<void>;

  // generated: table
  export const HOST_API_VERSION: 1;
  export const HOST_EXEC_MAX_OUTPUT_BYTES: 2097152;
  export const HOST_EXEC_DEFAULT_TIMEOUT_MS: 120000;
  export const HOST_PTY_MAX_OUTPUT_CHARS: 524288;
  export const HOST_PTY_MAX_SESSIONS: 8;
  export const HOST_PTY_MAX_POLL_CHARS: 131072;
  export const HOST_PTY_DEFAULT_COLS: 100;
  export const HOST_PTY_DEFAULT_ROWS: 28;
  export const HOST_PTY_MIN_COLS: 20;
  export const HOST_PTY_MAX_COLS: 400;
  export const HOST_PTY_MIN_ROWS: 2;
  export const HOST_PTY_MAX_ROWS: 200;
  export const SANDBOX_PREPARE_EVENT: "sandbox.workspace.prepare";
  export const PLUGIN_ID: RegExp;
  export type Access = "read-only" | "workspace-write" | "danger-full-access";
  export type CodeRequest = { command: string; argv?: string[]; cwd?: string; stdin?: string; timeoutMs?: number; memoryMB?: number; outputLimitBytes?: number; access?: Access; network?: boolean; justification?: string };
  export type CodeResult = { sandboxId: string; backend: string; access: Access; exitCode: number | null; signal: string | null; stdout: string; stderr: string; truncated: boolean; timedOut: boolean; durationMs: number; artifacts: { path: string; size: number; sha256: string }[]; artifactDir: string; sandboxDir: string; hostArtifactDir: string; hostSandboxDir: string };
  export type CodeTask = { taskId: string; sandboxId: string; status: "running" | "completed" | "failed" | "cancelled"; startedAt: number; stdout: string; stderr: string; result: CodeResult | null; error: string | null };
  export type WebSearchResult = { title: string; url: string; snippet: string; summary: string; content: string; siteName: string; date: string; authority: string };
  export type AgentChatInput = { message: string; sessionId?: string | null; model?: string | null; provider?: string | null; reasoning?: "off" | "low" | "high" | "max" | null; system?: string | null; cwd?: string | null; references?: string[] | null; permission?: Access | null };
  export type AgentChatResult = { sessionId: string; turn: number; steps: number; reply: string; model: string; usage: { inputTokens: number; outputTokens: number; cacheReadTokens?: number; cacheWriteTokens?: number; reasoningTokens?: number } | null };
  export type AgentWorkspaceResult = { ok: boolean; root: string; name: string; error?: string };
  export type AgentWorkspaceSearchResult = { ok: boolean; root: string; entries: { path: string; name: string; type: "file" | "directory" }[]; truncated: boolean; error?: string };
  export type HostModelProvider = { id: string; name: string; baseUrl: string | null; models: string[]; defaultModel: string | null; apiKeyEnv: string | null; builtin: boolean; keyConfigured: boolean; keySource: "env" | "credentials" | null; keyMasked: string | null; envVar: string | null; keyStored: boolean };
  export type HostModelsState = { providers: HostModelProvider[]; activeProvider: string; activeModel: string | null; activeReasoning: string; reasoningLevels: string[] };
  export type HostModelProviderInput = { id?: string | null; name: string; baseUrl?: string | null; models?: string[] | null; defaultModel?: string | null; apiKeyEnv?: string | null; apiKey?: string | null };
  export type HostNetworkState = { proxy: { type: string; url: string; noProxy: string } | null };
  export type HostPluginEntry = { id: string; name: string; version: string; status: "ok" | "failed" | "disabled" | "unknown"; enabled: boolean; deps: string[]; commands: string[]; dir: string };
  export type HostPluginChange = { ok: boolean; id: string; restartRequired: boolean; hot?: boolean; changed?: boolean; dependents?: string[]; error?: string };
  export type HostWorkspaceEntry = { id: string; name: string; root: string; createdAt: number; lastSeenAt: number };
  export type HostFileEntry = { type: "file" | "directory" | "other"; size: number; mtimeMs: number; name: string };
  export type HostFileStat = { type: "file" | "directory" | "other"; size: number; mtimeMs: number };
  export interface CapabilitiesMethods {
    /** Runs a program to its end, inside a tool call only. Wider access than the turn's asks the user. */
    executeCode(request: CodeRequest): Promise<CodeResult>;
    /** Starts a program as `executeCode` does, and returns at once. */
    startBackgroundCode(request: CodeRequest): Promise<{ taskId: string; sandboxId: string }>;
    /** A background task of this plugin. Without an id: the newest running one, else the newest. */
    queryTask(taskId?: string): Promise<CodeTask | null>;
    /** Interrupts or kills a background task. False when it is not running. */
    stopTask(taskId?: string, how?: "ctrl_c" | "kill"): Promise<boolean>;
    /** Searches with the SearXNG or Brave endpoint that the user set. Five results unless `count` says otherwise. */
    webSearch(query: string, count?: number): Promise<WebSearchResult[]>;
    /** A public page as text. Private addresses are refused, also after a redirect. */
    webFetch(url: string): Promise<{ title: string; content: string }>;
  }
  export interface ExecMethods {
    /** Starts a shell command in the agent's sandbox, for 120 s and 2 MiB of output at most. */
    run(options: { command: string; cwd: string; env?: Record<string, string>; timeoutMs?: number }): Promise<{ sessionId: string; pid: number; cwd: string }>;
    /** The output since the last poll, both streams merged. */
    poll(sessionId: string): Promise<{ chunk: string; done: boolean; exitCode: number | null; timedOut: boolean; truncated: boolean }>;
    /** Ends the command and all that it started. */
    stop(sessionId: string): Promise<void>;
  }
  export interface PtyMethods {
    /** Whether terminals work on this machine. */
    available(): Promise<{ available: boolean; backend?: "node-pty"; reason?: string }>;
    /** Starts a program, or a login shell, in a terminal that the user can open as a tab. */
    spawn(options: { file?: string; args?: string[]; cwd: string; env?: Record<string, string>; cols?: number; rows?: number }): Promise<{ sessionId: string; pid: number; file: string; cwd: string; cols: number; rows: number }>;
    /** The output since the last poll, escapes included. */
    poll(sessionId: string): Promise<{ chunk: string; done: boolean; exitCode: number | null }>;
    /** Types into the terminal. */
    write(sessionId: string, data: string): Promise<void>;
    /** Sets the terminal's size. */
    resize(sessionId: string, cols: number, rows: number): Promise<void>;
    /** Ends the program and all that it started. */
    kill(sessionId: string): Promise<void>;
  }
  export interface AgentMethods {
    /** Runs one turn, in a new chat or in one that this plugin started. `permission` can only narrow the user's setting. */
    chat(input: AgentChatInput): Promise<AgentChatResult>;
    /** Steers a running turn. */
    interject(sessionId: string, message: string): Promise<boolean>;
    /** Stops a running turn. */
    stop(sessionId: string): Promise<boolean>;
    /** Answers an approval in a chat of this plugin. What goes past the user's own setting still asks the user. */
    respondApproval(approvalId: string, approved: boolean): Promise<boolean>;
    /** Answers the agent's question in a chat of this plugin. */
    respondAsk(askId: string, answer: string): Promise<boolean>;
    /** Whether a chat can run in this folder. */
    validateWorkspace(path: string): Promise<AgentWorkspaceResult>;
    /** Lets the user choose a workspace folder. */
    pickDirectory(): Promise<AgentWorkspaceResult>;
    /** Up to 50 paths in the workspace that contain `query`. */
    searchWorkspaceFiles(root: string, query: string): Promise<AgentWorkspaceSearchResult>;
  }
  export interface ModelsMethods {
    /** The providers and the chosen model. No part of a key. */
    state(): Promise<HostModelsState>;
    /** Chooses the model. */
    setActive(providerId: string, model?: string, reasoning?: "off" | "low" | "high" | "max"): Promise<HostModelsState>;
    /** Adds or changes an OpenAI-compatible provider. Sending one of the user's keys to a new address asks the user. */
    saveProvider(input: HostModelProviderInput): Promise<{ ok: boolean; code?: string; state: HostModelsState }>;
    /** Removes a provider that is not built in. */
    removeProvider(id: string): Promise<{ ok: boolean; code?: string; state: HostModelsState }>;
    /** Stores a key. */
    saveKey(id: string, key: string): Promise<{ ok: boolean; code?: string; state: HostModelsState }>;
    /** Forgets a stored key. */
    clearKey(id: string): Promise<HostModelsState>;
    /** Asks a provider for its models. */
    fetchModels(id: string, key?: string): Promise<{ ok: boolean; code?: string; models?: string[] }>;
  }
  export interface NetworkMethods {
    /** The proxy in use, without its password. */
    state(): Promise<HostNetworkState>;
    /** Sets or clears the proxy for model requests, if the user agrees. */
    saveProxy(input: { url: string | null; noProxy?: string | null }): Promise<{ ok: boolean; code?: string; state: HostNetworkState }>;
  }
  export interface PluginsMethods {
    /** The installed plugins. */
    list(): Promise<{ plugins: HostPluginEntry[] }>;
    /** Removes a plugin and keeps its data. */
    remove(id: string): Promise<HostPluginChange>;
    /** Enables a plugin, if the user agrees. */
    enable(id: string): Promise<HostPluginChange>;
    /** Disables a plugin. */
    disable(id: string): Promise<HostPluginChange>;
  }
  export interface WorkspacesMethods {
    /** The folders that plugins have added. Being listed gives no access to a folder. */
    list(): Promise<{ workspaces: HostWorkspaceEntry[] }>;
    /** Adds an existing folder, up to 40. */
    add(input: { root: string; name?: string | null }): Promise<{ workspace: HostWorkspaceEntry; duplicate: boolean }>;
    /** Takes a folder off the list. */
    remove(id: string): Promise<{ removed: boolean }>;
    /** Renames an entry. */
    rename(id: string, name: string): Promise<HostWorkspaceEntry | null>;
    /** Marks an entry as seen now. */
    touch(id: string): Promise<HostWorkspaceEntry | null>;
  }
  export interface MigrateMethods {
    /** Copies the data of a removed plugin into this one's, if the user agrees. */
    movePluginData(input: { from: string; to: string; removeOld?: boolean; force?: boolean }): Promise<{ ok: boolean; from: string; to: string; steps: string[]; skipped: string[]; error?: string }>;
  }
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
  export type SessionMessageEvent = AgentHookEvents["onMessage"];
  export const SessionMessageEvent: abstract new () => SessionMessageEvent;
  export function onMessage(handler: (event: SessionMessageEvent) => unknown): () => void;
  export type SessionStartEvent = AgentHookEvents["onSessionStart"];
  export const SessionStartEvent: abstract new () => SessionStartEvent;
  export function onSessionStart(handler: (event: SessionStartEvent) => unknown): () => void;
  export type BeforeTurnEvent = AgentHookEvents["beforeTurn"];
  export const BeforeTurnEvent: abstract new () => BeforeTurnEvent;
  export function beforeTurn(handler: (event: BeforeTurnEvent) => unknown): () => void;
  export type BeforeStepEvent = AgentHookEvents["beforeStep"];
  export const BeforeStepEvent: abstract new () => BeforeStepEvent;
  export function beforeStep(handler: (event: BeforeStepEvent) => unknown): () => void;
  export type AfterStepEvent = AgentHookEvents["afterStep"];
  export const AfterStepEvent: abstract new () => AfterStepEvent;
  export function afterStep(handler: (event: AfterStepEvent) => unknown): () => void;
  export type AfterTurnEvent = AgentHookEvents["afterTurn"];
  export const AfterTurnEvent: abstract new () => AfterTurnEvent;
  export function afterTurn(handler: (event: AfterTurnEvent) => unknown): () => void;
  export type AgentRunEvent = AgentHookEvents["onAgentRunSync"];
  export const AgentRunEvent: abstract new () => AgentRunEvent;
  export function onAgentRunSync(handler: (event: AgentRunEvent) => unknown): () => void;
  export type AgentAsyncTaskEvent = AgentHookEvents["onAgentRunAsync"];
  export const AgentAsyncTaskEvent: abstract new () => AgentAsyncTaskEvent;
  export function onAgentRunAsync(handler: (event: AgentAsyncTaskEvent) => unknown): () => void;
  export type AgentAsyncTaskCompleteEvent = AgentHookEvents["onAgentAsyncTaskComplete"];
  export const AgentAsyncTaskCompleteEvent: abstract new () => AgentAsyncTaskCompleteEvent;
  export function onAgentAsyncTaskComplete(handler: (event: AgentAsyncTaskCompleteEvent) => unknown): () => void;
  export type AgentCallToolEvent = AgentHookEvents["onAgentCallTool"];
  export const AgentCallToolEvent: abstract new () => AgentCallToolEvent;
  export function onAgentCallTool(handler: (event: AgentCallToolEvent) => unknown): () => void;
  export type AgentAskEvent = AgentHookEvents["onAgentAsk"];
  export const AgentAskEvent: abstract new () => AgentAskEvent;
  export function onAgentAsk(handler: (event: AgentAskEvent) => unknown): () => void;
  export type AgentReadEvent = AgentHookEvents["onAgentRead"];
  export const AgentReadEvent: abstract new () => AgentReadEvent;
  export function onAgentRead(handler: (event: AgentReadEvent) => unknown): () => void;
  export type AgentQueryTaskEvent = AgentHookEvents["onAgentQueryTask"];
  export const AgentQueryTaskEvent: abstract new () => AgentQueryTaskEvent;
  export function onAgentQueryTask(handler: (event: AgentQueryTaskEvent) => unknown): () => void;
  export type AgentSubmitEvent = AgentHookEvents["onAgentSubmit"];
  export const AgentSubmitEvent: abstract new () => AgentSubmitEvent;
  export function onAgentSubmit(handler: (event: AgentSubmitEvent) => unknown): () => void;
  export type AgentSetTasksEvent = AgentHookEvents["onAgentSetTasks"];
  export const AgentSetTasksEvent: abstract new () => AgentSetTasksEvent;
  export function onAgentSetTasks(handler: (event: AgentSetTasksEvent) => unknown): () => void;
  export type AgentSetGoalEvent = AgentHookEvents["onAgentSetGoal"];
  export const AgentSetGoalEvent: abstract new () => AgentSetGoalEvent;
  export function onAgentSetGoal(handler: (event: AgentSetGoalEvent) => unknown): () => void;
  export type AgentRequestPermissionEvent = AgentHookEvents["onAgentRequestPermission"];
  export const AgentRequestPermissionEvent: abstract new () => AgentRequestPermissionEvent;
  export function onAgentRequestPermission(handler: (event: AgentRequestPermissionEvent) => unknown): () => void;
  export type UserAnswerEvent = AgentHookEvents["onUserAnswer"];
  export const UserAnswerEvent: abstract new () => UserAnswerEvent;
  export function onUserAnswer(handler: (event: UserAnswerEvent) => unknown): () => void;
  export function onInit(handler: () => unknown): () => void;
  export function onShutdown(handler: () => unknown): () => void;
  // end generated
}

declare module "wellspring" {
  export * from "outrigger";
}

declare module "wellspring/api/host/index.ts" {
  export * from "outrigger";
}

declare module "wellspring/api/plugin/http-client.ts" {
  import type { EventBus, HttpHandler, HttpServerOptions } from "outrigger";

  /** Asks the wellspring-http plugin to hold a server for this one. */
  export function registerHttpServer(
    bus: EventBus,
    options: HttpServerOptions & {
      name: string;
      requestTimeoutMs?: number;
      registerTimeoutMs?: number;
      onError?(error: { code: string; message: string }): void;
    },
    handler: HttpHandler,
  ): Promise<{ name: string; host: string; port: number; secure: boolean; close(): Promise<void> }>;
}
