// The larger arguments and results in the method table. A description is the name that authors see for the type.
import * as z from "zod";
import { ACCESS_MODES } from "../../protocol/access.ts";
import { id, path } from "./method.ts";

const text = z.string();
const count = z.number();
const flag = z.boolean();
const access = z.enum(ACCESS_MODES).describe("Access");

export const REASONING = ["off", "low", "high", "max"] as const;
export const reasoning = z.enum(REASONING);

const fileType = z.enum(["file", "directory", "other"]);
export const fileStat = z.object({ type: fileType, size: count, mtimeMs: count }).describe("HostFileStat");
export const fileEntry = fileStat.extend({ name: text }).describe("HostFileEntry");

export const codeRequest = z
  .object({
    command: text.min(1).max(8000),
    argv: z.array(text).max(10_000).optional(),
    cwd: path.optional(),
    stdin: text.optional(),
    timeoutMs: count.optional(),
    memoryMB: count.optional(),
    outputLimitBytes: count.positive().optional(),
    access: access.optional(),
    network: flag.optional(),
    justification: text.max(2000).optional(),
  })
  .describe("CodeRequest");

export const codeResult = z
  .object({
    sandboxId: text,
    backend: text,
    access,
    exitCode: count.nullable(),
    signal: text.nullable(),
    stdout: text,
    stderr: text,
    truncated: flag,
    timedOut: flag,
    durationMs: count,
    artifacts: z.array(z.object({ path: text, size: count, sha256: text })),
    artifactDir: text,
    sandboxDir: text,
    hostArtifactDir: text,
    hostSandboxDir: text,
  })
  .describe("CodeResult");

export const codeTask = z
  .object({
    taskId: text,
    sandboxId: text,
    status: z.enum(["running", "completed", "failed", "cancelled"]),
    startedAt: count,
    stdout: text,
    stderr: text,
    result: codeResult.nullable(),
    error: text.nullable(),
  })
  .describe("CodeTask");

export const searchResult = z
  .object({
    title: text,
    url: text,
    snippet: text,
    summary: text,
    content: text,
    siteName: text,
    date: text,
    authority: text,
  })
  .describe("WebSearchResult");

export const chatInput = z
  .object({
    message: text.trim().min(1),
    sessionId: id.nullish(),
    model: id.nullish(),
    provider: id.nullish(),
    reasoning: reasoning.nullish(),
    system: text.nullish(),
    cwd: path.nullish(),
    references: z.array(path).max(100).nullish(),
    permission: access.nullish(),
  })
  .describe("AgentChatInput");

const tokens = count.optional();
export const chatResult = z
  .object({
    sessionId: text,
    turn: count,
    steps: count,
    reply: text,
    model: text,
    usage: z
      .object({
        inputTokens: count,
        outputTokens: count,
        cacheReadTokens: tokens,
        cacheWriteTokens: tokens,
        reasoningTokens: tokens,
      })
      .nullable(),
  })
  .describe("AgentChatResult");

export const folderCheck = z
  .object({ ok: flag, root: text, name: text, error: text.optional() })
  .describe("AgentWorkspaceResult");

export const fileMatches = z
  .object({
    ok: flag,
    root: text,
    entries: z.array(z.object({ path: text, name: text, type: z.enum(["file", "directory"]) })),
    truncated: flag,
    error: text.optional(),
  })
  .describe("AgentWorkspaceSearchResult");

const provider = z
  .object({
    id: text,
    name: text,
    baseUrl: text.nullable(),
    models: z.array(text),
    defaultModel: text.nullable(),
    apiKeyEnv: text.nullable(),
    builtin: flag,
    keyConfigured: flag,
    keySource: z.enum(["env", "credentials"]).nullable(),
    keyMasked: text.nullable(),
    envVar: text.nullable(),
    keyStored: flag,
  })
  .describe("HostModelProvider");

export const modelsState = z
  .object({
    providers: z.array(provider),
    activeProvider: text,
    activeModel: text.nullable(),
    activeReasoning: text,
    reasoningLevels: z.array(text),
  })
  .describe("HostModelsState");

export const providerInput = z
  .object({
    id: id.nullish(),
    name: id.trim().min(1),
    baseUrl: text.max(2000).nullish(),
    models: z.array(id).max(1000).nullish(),
    defaultModel: id.nullish(),
    apiKeyEnv: id.nullish(),
    apiKey: text.max(8000).nullish(),
  })
  .describe("HostModelProviderInput");

export const networkState = z
  .object({ proxy: z.object({ type: text, url: text, noProxy: text }).nullable() })
  .describe("HostNetworkState");

export const pluginEntry = z
  .object({
    id: text,
    name: text,
    version: text,
    status: z.enum(["ok", "failed", "disabled", "unknown"]),
    enabled: flag,
    deps: z.array(text),
    commands: z.array(text),
    dir: text,
  })
  .describe("HostPluginEntry");

export const pluginChange = z
  .object({
    ok: flag,
    id: text,
    restartRequired: flag,
    hot: flag.optional(),
    changed: flag.optional(),
    dependents: z.array(text).optional(),
    error: text.optional(),
  })
  .describe("HostPluginChange");

export const workspaceEntry = z
  .object({ id: text, name: text, root: text, createdAt: count, lastSeenAt: count })
  .describe("HostWorkspaceEntry");
