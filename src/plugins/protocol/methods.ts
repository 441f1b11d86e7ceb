// One row for each call that a plugin can make. The table gives the host its checks and dispatch, the runtime its
// stubs, and authors their types and reference.
import * as z from "zod";
import { PLUGIN_TIMEOUTS_MS } from "./limits.ts";
import { bytes, id, instant, method, nothing, path, stringMap } from "./method.ts";
import type { Permission } from "./permissions.ts";
import * as shape from "./shapes.ts";

const { long, chat, fetchModels } = PLUGIN_TIMEOUTS_MS;
const text = z.string();
const count = z.number();
const flag = z.boolean();
const handle = z.int();
const sessionId = id;
const env = stringMap.optional();

/** The calls behind one kind of file API. `root` tells apart the folders of that kind. */
function fileMethods<Kind extends string>(kind: Kind, read: Permission[], write: Permission[], timeoutMs?: number) {
  const at = { root: path, path };
  const entries = z.array(shape.fileEntry);
  const rows = {
    readBytes: method(read, at, bytes.nullable(), "A file's content. Behind `readText` and `readJson` too."),
    writeBytes: method(
      write,
      { ...at, bytes },
      nothing,
      "Replaces a file atomically and makes its folders.",
      timeoutMs,
    ),
    list: method(read, at, entries, "A folder's entries by name; none when it is missing."),
    stat: method(read, at, shape.fileStat.nullable(), "What is at a path. Behind `exists` too."),
    mkdir: method(write, at, nothing, "Makes a folder and its parents.", timeoutMs),
    remove: method(write, at, nothing, "Removes a file, or a folder with its content.", timeoutMs),
  };
  return Object.fromEntries(Object.entries(rows).map(([name, row]) => [`${kind}.${name}`, row])) as {
    [Name in keyof typeof rows as `${Kind}.${Name}`]: (typeof rows)[Name];
  };
}

const modelsChange = z.object({ ok: flag, code: text.optional(), state: shape.modelsState });
const maybeWorkspace = shape.workspaceEntry.nullable();

/** Rows that are functions of `api` under the same name, with the same arguments. */
export const DIRECT_METHODS = {
  "capabilities.executeCode": method(
    ["capabilities"],
    { request: shape.codeRequest },
    shape.codeResult,
    "Runs a program to its end, inside a tool call only. Wider access than the turn's asks the user.",
    long,
  ),
  "capabilities.startBackgroundCode": method(
    ["capabilities"],
    { request: shape.codeRequest },
    z.object({ taskId: text, sandboxId: text }),
    "Starts a program as `executeCode` does, and returns at once.",
    long,
  ),
  "capabilities.queryTask": method(
    ["capabilities"],
    { taskId: id.optional() },
    shape.codeTask.nullable(),
    "A background task of this plugin. Without an id: the newest running one, else the newest.",
  ),
  "capabilities.stopTask": method(
    ["capabilities"],
    { taskId: id.optional(), how: z.enum(["ctrl_c", "kill"]).optional() },
    flag,
    "Interrupts or kills a background task. False when it is not running.",
  ),
  "capabilities.webSearch": method(
    ["capabilities"],
    { query: text.trim().min(1).max(2000), count: z.int().min(1).max(50).optional() },
    z.array(shape.searchResult),
    "Searches with the SearXNG or Brave endpoint that the user set. Five results unless `count` says otherwise.",
  ),
  "capabilities.webFetch": method(
    ["capabilities"],
    { url: text.max(8000) },
    z.object({ title: text, content: text }),
    "A public page as text. Private addresses are refused, also after a redirect.",
  ),

  "exec.run": method(
    ["exec"],
    { options: z.object({ command: text.min(1).max(8000), cwd: path, env, timeoutMs: count.positive().optional() }) },
    z.object({ sessionId, pid: count, cwd: text }),
    "Starts a shell command in the agent's sandbox, for 120 s and 2 MiB of output at most.",
    long,
  ),
  "exec.poll": method(
    ["exec"],
    { sessionId },
    z.object({ chunk: text, done: flag, exitCode: count.nullable(), timedOut: flag, truncated: flag }),
    "The output since the last poll, both streams merged.",
  ),
  "exec.stop": method(["exec"], { sessionId }, nothing, "Ends the command and all that it started."),

  "pty.available": method(
    ["pty"],
    {},
    z.object({ available: flag, backend: z.enum(["node-pty"]).optional(), reason: text.optional() }),
    "Whether terminals work on this machine.",
  ),
  "pty.spawn": method(
    ["pty"],
    {
      options: z.object({
        file: path.optional(),
        args: z.array(text).max(10_000).optional(),
        cwd: path,
        env,
        cols: count.optional(),
        rows: count.optional(),
      }),
    },
    z.object({ sessionId, pid: count, file: text, cwd: text, cols: count, rows: count }),
    "Starts a program, or a login shell, in a terminal that the user can open as a tab.",
    long,
  ),
  "pty.poll": method(
    ["pty"],
    { sessionId },
    z.object({ chunk: text, done: flag, exitCode: count.nullable() }),
    "The output since the last poll, escapes included.",
  ),
  "pty.write": method(["pty"], { sessionId, data: text }, nothing, "Types into the terminal.", long),
  "pty.resize": method(["pty"], { sessionId, cols: count, rows: count }, nothing, "Sets the terminal's size."),
  "pty.kill": method(["pty"], { sessionId }, nothing, "Ends the program and all that it started."),

  "agent.chat": method(
    ["agent"],
    { input: shape.chatInput },
    shape.chatResult,
    "Runs one turn, in a new chat or in one that this plugin started. `permission` can only narrow the user's setting.",
    chat,
  ),
  "agent.interject": method(["agent"], { sessionId, message: text.min(1) }, flag, "Steers a running turn."),
  "agent.stop": method(["agent"], { sessionId }, flag, "Stops a running turn."),
  "agent.respondApproval": method(
    ["agent"],
    { approvalId: id, approved: flag },
    flag,
    "Answers an approval in a chat of this plugin. What goes past the user's own setting still asks the user.",
    long,
  ),
  "agent.respondAsk": method(
    ["agent"],
    { askId: id, answer: text },
    flag,
    "Answers the agent's question in a chat of this plugin.",
  ),
  "agent.validateWorkspace": method(["agent"], { path }, shape.folderCheck, "Whether a chat can run in this folder."),
  "agent.pickDirectory": method(["agent"], {}, shape.folderCheck, "Lets the user choose a workspace folder.", long),
  "agent.searchWorkspaceFiles": method(
    ["agent"],
    { root: path, query: text.max(1000) },
    shape.fileMatches,
    "Up to 50 paths in the workspace that contain `query`.",
  ),

  "models.state": method(["models"], {}, shape.modelsState, "The providers and the chosen model. No part of a key."),
  "models.setActive": method(
    ["models"],
    { providerId: id, model: id.optional(), reasoning: shape.reasoning.optional() },
    shape.modelsState,
    "Chooses the model.",
  ),
  "models.saveProvider": method(
    ["models"],
    { input: shape.providerInput },
    modelsChange,
    "Adds or changes an OpenAI-compatible provider. Sending one of the user's keys to a new address asks the user.",
    long,
  ),
  "models.removeProvider": method(["models"], { id }, modelsChange, "Removes a provider that is not built in."),
  "models.saveKey": method(["models"], { id, key: text.trim().min(1).max(8000) }, modelsChange, "Stores a key."),
  "models.clearKey": method(["models"], { id }, shape.modelsState, "Forgets a stored key."),
  "models.fetchModels": method(
    ["models"],
    { id, key: text.max(8000).optional() },
    z.object({ ok: flag, code: text.optional(), models: z.array(text).optional() }),
    "Asks a provider for its models.",
    fetchModels,
  ),

  "network.state": method(["network"], {}, shape.networkState, "The proxy in use, without its password."),
  "network.saveProxy": method(
    ["network"],
    { input: z.object({ url: text.max(2000).nullable(), noProxy: text.max(8000).nullish() }) },
    z.object({ ok: flag, code: text.optional(), state: shape.networkState }),
    "Sets or clears the proxy for model requests, if the user agrees.",
    long,
  ),

  "plugins.list": method(["plugins"], {}, z.object({ plugins: z.array(shape.pluginEntry) }), "The installed plugins."),
  "plugins.remove": method(["plugins"], { id }, shape.pluginChange, "Removes a plugin and keeps its data."),
  "plugins.enable": method(["plugins"], { id }, shape.pluginChange, "Enables a plugin, if the user agrees.", long),
  "plugins.disable": method(["plugins"], { id }, shape.pluginChange, "Disables a plugin."),

  "workspaces.list": method(
    ["workspaces"],
    {},
    z.object({ workspaces: z.array(shape.workspaceEntry) }),
    "The folders that plugins have added. Being listed gives no access to a folder.",
  ),
  "workspaces.add": method(
    ["workspaces"],
    { input: z.object({ root: path, name: id.nullish() }) },
    z.object({ workspace: shape.workspaceEntry, duplicate: flag }),
    "Adds an existing folder, up to 40.",
  ),
  "workspaces.remove": method(["workspaces"], { id }, z.object({ removed: flag }), "Takes a folder off the list."),
  "workspaces.rename": method(["workspaces"], { id, name: id.trim().min(1) }, maybeWorkspace, "Renames an entry."),
  "workspaces.touch": method(["workspaces"], { id }, maybeWorkspace, "Marks an entry as seen now."),

  "migrate.movePluginData": method(
    ["migrate"],
    { input: z.object({ from: id, to: id, removeOld: flag.optional(), force: flag.optional() }) },
    z.object({ ok: flag, from: text, to: text, steps: z.array(text), skipped: z.array(text), error: text.optional() }),
    "Copies the data of a removed plugin into this one's, if the user agrees.",
    long,
  ),
};

const responseHead = z.object({
  status: z.int().min(200).max(599).optional(),
  headers: z.record(z.string(), z.union([text, count, z.array(text)])).optional(),
  stream: flag.optional(),
});
const eventName = text.min(1).max(256);

/** Rows that the runtime wraps, since what authors see has callbacks, objects or no promise. */
const WRAPPED_METHODS = {
  ...fileMethods("fs", ["fs"], ["fs"]),
  ...fileMethods("workspaceFs", ["fs", "workspace:read"], ["fs", "workspace:write"], long),
  ...fileMethods("pluginData", ["fs"], ["fs"]),
  ...fileMethods("fileRoots", ["fileRoots"], ["fileRoots"], long),
  "pluginData.open": method(["fs"], { id }, text.nullable(), "Behind `api.pluginData`: the folder, if connected."),
  "fileRoots.open": method(["fileRoots"], { root: path }, text, "Opens a folder. Outside the workspace it asks.", long),

  "agent.stream": method(
    ["agent"],
    { input: shape.chatInput, streamId: handle },
    shape.chatResult,
    "As `agent.chat`, with events and without a timeout.",
    0,
  ),
  "plugins.install": method(
    ["plugins"],
    { input: z.object({ filename: id, force: flag.optional() }), zip: bytes },
    shape.pluginChange,
    "Installs a zip of up to 10 MB, if the user accepts its permissions.",
    long,
  ),

  "http.createServer": method(
    ["http"],
    {
      serverId: handle,
      options: z.object({
        host: id.optional(),
        port: z.int().min(0).max(65_535).optional(),
        tls: z.object({ cert: text, key: text, ca: text.optional() }).optional(),
        websocket: flag,
      }),
    },
    z.object({ host: text, port: count }),
    "Listens on loopback, or on an address that the user allows.",
  ),
  "http.closeServer": method(["http"], { serverId: handle }, nothing, "Closes a server and its own connections."),
  "http.respond": method(
    ["http"],
    { requestId: handle, head: responseHead, body: bytes },
    nothing,
    "Sends what the handler returned.",
  ),
  "http.write": method(["http"], { requestId: handle, chunk: bytes }, nothing, "Adds to a streamed reply.", 0),
  "http.end": method(["http"], { requestId: handle, abort: flag }, nothing, "Ends or cuts a streamed reply."),
  "http.send": method(
    ["http"],
    { connectionId: id, data: bytes, binary: flag },
    nothing,
    "Sends a WebSocket message.",
    0,
  ),
  "http.closeSocket": method(
    ["http"],
    { connectionId: id, code: z.int().optional(), reason: text.optional() },
    nothing,
    "Closes a WebSocket.",
  ),

  "event.subscribe": instant(method(["event"], { name: eventName }, nothing, "Receives the events of this name.")),
  "event.unsubscribe": instant(method(["event"], { name: eventName }, nothing, "Stops receiving them.")),
  "event.publish": instant(
    method(
      ["event"],
      { name: eventName, data: z.unknown().optional() },
      nothing,
      "Sends JSON to each running subscriber, the sender included.",
    ),
  ),
  "event.publishOnExit": instant(
    method(
      ["event"],
      { key: id, event: z.object({ name: eventName, data: stringMap }).optional() },
      nothing,
      "Sets or takes back an event for when the plugin ends. `registerHttpServer` frees its server with one.",
    ),
  ),

  "session.exists": method([], { id }, flag, "Behind `getSession`: whether a chat is open."),
  "session.message": method(
    [],
    { id, content: z.array(text.max(8000)).max(20) },
    nothing,
    "Shows a notice with the plugin's name in a chat. The model does not see it.",
  ),
  "host.shutdown": method(["shutdown"], {}, nothing, "Stops all plugins in this window, and never the editor."),
  "log.write": instant(
    method(
      [],
      { kind: z.enum(["trace", "debug", "info", "warn", "error", "fatal", "stdout", "stderr"]), text },
      nothing,
      "Behind `logger`, `output` and a command's streams.",
    ),
  ),
  "runtime.keepCompiled": method([], { compiled: bytes }, nothing, "Keeps compiled TypeScript for the next start."),
};

export const METHODS = { ...DIRECT_METHODS, ...WRAPPED_METHODS };

export type MethodName = keyof typeof METHODS;
export type ParamsOf<Name extends MethodName> = z.output<z.ZodObject<(typeof METHODS)[Name]["params"]>>;
export type ResultOf<Name extends MethodName> = z.output<(typeof METHODS)[Name]["result"]>;
