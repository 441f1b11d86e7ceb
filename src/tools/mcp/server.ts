// One configured server: its state, its tools, and a new session when the last one has died.

import { abortable } from "../../base/async.ts";
import { codeOf, logFailure, messageOf, OutriggerError } from "../../base/errors.ts";
import { oneLine, tail } from "../../base/text.ts";
import type { Tool, ToolContext } from "../tool.ts";
import type { ServerConfig } from "./config.ts";
import type { CallToolResult, Connection } from "./connection.ts";
import { mcpTool } from "./tool.ts";

const MAX_LOG_CHARS = 20_000;
const LAST_WORDS_CHARS = 300;

export type ServerState = "idle" | "starting" | "running" | "failed" | "disabled";

/** A crash ends in a stack trace, and its cause stands above that. */
function lastWords(log: string): string {
  const lines = log.trim().split("\n").slice(-30);
  return oneLine(
    lines.findLast((line) => /^\S*(error|exception)\b/i.test(line)) ?? lines.at(-1) ?? "",
    LAST_WORDS_CHARS,
  );
}

export class McpServer {
  state: ServerState = "idle";
  error: string | undefined;
  /** They outlive a crash: the list that the model sees stays the same, and the next call starts the server again. */
  tools: readonly Tool[] = [];
  log = "";
  /** When the newest start began. */
  startedAt = 0;
  private session: { ready: Promise<Connection>; connection?: Connection } | undefined;

  constructor(
    readonly name: string,
    private readonly config: () => ServerConfig,
    private readonly onChange: () => void,
  ) {}

  /** Resolves once it runs or has failed, or when `patience` ends. */
  async start(patience?: AbortSignal): Promise<void> {
    // A failure is in `state` and `error`.
    await abortable(this.connect(), patience).catch(() => {});
  }

  /** Joins a start that is under way. */
  private connect(): Promise<Connection> {
    if (this.session) return this.session.ready;
    const session: NonNullable<McpServer["session"]> = {
      ready: import("./connection.ts")
        .then(async ({ Connection }) => {
          if (this.session !== session) throw new OutriggerError("mcp-down", "It was stopped.");
          const connection = new Connection(this.config(), {
            onToolsChanged: () =>
              void this.listTools(connection).catch((error) =>
                this.addToLog(`Its changed tools could not be listed: ${messageOf(error)}\n`),
              ),
            onLog: (text) => this.addToLog(text),
            onClose: () => this.session === session && this.state === "running" && this.fail("It has stopped."),
          });
          session.connection = connection;
          await connection.open();
          await this.listTools(connection);
          if (this.session === session) this.set("running");
          return connection;
        })
        .catch((error: unknown) => {
          if (this.session === session) this.fail(messageOf(error));
          throw new OutriggerError("mcp-down", this.error ?? messageOf(error));
        }),
    };
    this.session = session;
    this.startedAt = Date.now();
    this.log = "";
    this.set("starting");
    return session.ready;
  }

  async stop(): Promise<void> {
    const connection = this.session?.connection;
    this.session = undefined;
    await connection?.close().catch(logFailure(`The MCP server ${this.name} did not close`));
  }

  private addToLog(text: string): void {
    this.log = tail(this.log + text, MAX_LOG_CHARS);
  }

  private set(state: ServerState, error?: string): void {
    this.state = state;
    this.error = error;
    this.onChange();
  }

  private fail(reason: string): void {
    const words = reason === "It has stopped." && lastWords(this.log);
    void this.stop();
    this.set("failed", words ? `It stopped: ${words}` : reason);
  }

  private async listTools(connection: Connection): Promise<void> {
    const listed = await connection.listTools();
    if (this.session?.connection !== connection) return;
    this.tools = listed
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .map((remote) => mcpTool(this.name, remote, (args, context) => this.call(remote.name, args, context)));
    this.onChange();
  }

  private async call(
    tool: string,
    args: Record<string, unknown>,
    context: ToolContext,
    again = true,
  ): Promise<CallToolResult> {
    if (this.state === "disabled") throw new OutriggerError("mcp-down", `The MCP server ${this.name} was removed.`);
    let connection: Connection | undefined;
    try {
      connection = await abortable(this.connect(), context.signal);
      return await connection.call(tool, args, context.signal, (output) => context.progress({ output }));
    } catch (error) {
      const code = codeOf(error);
      const current = connection !== undefined && this.session?.connection === connection;
      if (code === "mcp-expired" && again) {
        if (current) void this.stop();
        return this.call(tool, args, context, false);
      }
      if (code === "mcp-down" && current) this.fail(messageOf(error));
      const reason = (code === "mcp-down" && this.error) || messageOf(error);
      throw new OutriggerError(code ?? "mcp-failed", `The MCP server ${this.name} failed. ${reason}`);
    }
  }
}
