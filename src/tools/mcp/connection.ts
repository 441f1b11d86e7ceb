// One session with an MCP server. The only way to the SDK, and loaded on first use.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListToolsResultSchema,
  McpError,
  type Tool,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { abortable } from "../../base/async.ts";
import { codeOf, logFailure, messageOf, OutriggerError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { ServerConfig } from "./config.ts";
import { MessageBuffer } from "./message-buffer.ts";

export type { CallToolResult, Tool as RemoteTool };

/** A first start through npx or uvx downloads the server. */
const START_TIMEOUT_MS = 60_000;
const MAX_TOOLS = 500;
const MAX_PAGES = 100;

export interface ConnectionEvents {
  onToolsChanged(): void;
  /** What the program writes to its standard error, and the transport's complaints. */
  onLog(text: string): void;
  onClose(): void;
}

export class Connection {
  private readonly client = new Client({ name: "outrigger", version: "1" });
  private readonly transport: StdioClientTransport | StreamableHTTPClientTransport;
  private calls = 0;
  private pinging = false;

  constructor(
    private readonly config: ServerConfig,
    events: ConnectionEvents,
  ) {
    if ("url" in config) {
      this.transport = new StreamableHTTPClientTransport(new URL(config.url), {
        requestInit: { headers: config.headers },
      });
    } else {
      // The SDK passes on only HOME, PATH and the like, so a server sees no provider key.
      this.transport = new StdioClientTransport({ ...config, stderr: "pipe" });
      // The SDK has no option for this. test/limits/mcp.test.ts fails if it renames the field.
      Object.assign(this.transport, { _readBuffer: new MessageBuffer() });
      this.transport.stderr?.on("data", (chunk: Buffer) => events.onLog(chunk.toString()));
    }
    this.client.onclose = events.onClose;
    this.client.onerror = (error) => {
      events.onLog(`${error.message}\n`);
      if ("url" in config && this.calls > 0) void this.closeIfGone();
    };
    this.client.setNotificationHandler(ToolListChangedNotificationSchema, events.onToolsChanged);
  }

  open(): Promise<void> {
    return this.explained(this.client.connect(this.transport, { timeout: START_TIMEOUT_MS })).catch(
      (error: unknown) => {
        if (!(error instanceof McpError) || error.code !== ErrorCode.RequestTimeout) throw error;
        throw new OutriggerError("mcp-down", `It did not start in ${START_TIMEOUT_MS / 1000} s.`);
      },
    );
  }

  async listTools(): Promise<Tool[]> {
    const tools: Tool[] = [];
    if (!this.client.getServerCapabilities()?.tools) return tools;
    let cursor: string | undefined;
    for (let page = 0; page < MAX_PAGES && tools.length <= MAX_TOOLS; page++) {
      // Plain requests: the SDK's helpers compile every output schema, and fail the whole list for one that is wrong.
      const result = await this.explained(
        this.client.request({ method: "tools/list", params: { cursor } }, ListToolsResultSchema),
      );
      tools.push(...result.tools.filter((tool) => tool.execution?.taskSupport !== "required"));
      cursor = result.nextCursor;
      if (!cursor && tools.length <= MAX_TOOLS) return tools;
    }
    throw new OutriggerError("too-large", `It lists more than ${MAX_TOOLS} tools. Have it offer fewer.`);
  }

  call(
    name: string,
    args: Record<string, unknown>,
    signal: AbortSignal,
    onProgress: (text: string) => void,
  ): Promise<CallToolResult> {
    this.calls++;
    return this.explained(
      this.client.request({ method: "tools/call", params: { name, arguments: args } }, CallToolResultSchema, {
        // The SDK never removes its listener, and would cancel finished calls on a later Stop.
        signal: AbortSignal.any([signal]),
        timeout: this.config.timeoutSec * 1000,
        resetTimeoutOnProgress: true,
        onprogress: ({ progress, total, message }) =>
          onProgress(message ?? (total ? `${progress} of ${total}` : `${progress}`)),
      }),
    ).finally(() => this.calls--);
  }

  async close(): Promise<void> {
    if (this.transport instanceof StreamableHTTPClientTransport) {
      await abortable(this.transport.terminateSession(), AbortSignal.timeout(1000)).catch(
        logFailure("An MCP server was not told that its session ended"),
      );
    }
    await this.client.close();
  }

  /** When a call's stream breaks, the SDK lets the call wait out its whole timeout. */
  private async closeIfGone(): Promise<void> {
    if (this.pinging) return;
    this.pinging = true;
    await this.client.ping().catch((error: unknown) => (error instanceof McpError ? undefined : this.client.close()));
    this.pinging = false;
  }

  /** Code `mcp-expired` means that the server has not acted on the request, and `mcp-down` that it is out of reach. */
  private explained<T>(work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => {
      const { config } = this;
      const down = (message: string): OutriggerError => new OutriggerError("mcp-down", message);
      if (error instanceof McpError) throw error.code === ErrorCode.ConnectionClosed ? down("It has stopped.") : error;
      if ("command" in config) {
        if (codeOf(error) !== "ENOENT") throw error;
        throw down(
          `"${config.command}" was not found, or ${config.cwd} is missing. Install it or give its full path; arguments go in "args".`,
        );
      }
      if (!(error instanceof StreamableHTTPError)) {
        const cause = (error as Error).cause;
        throw cause
          ? down(`${new URL(config.url).origin} cannot be reached: ${codeOf(cause) ?? messageOf(cause)}.`)
          : error;
      }
      if (error.code === 401 || error.code === 403) {
        throw down(
          `It refused access (HTTP ${error.code}). Give it a token in "headers"; signing in by OAuth is not supported.`,
        );
      }
      const lost = error.code === 404 || (error.code === 400 && /session/i.test(error.message));
      throw new OutriggerError(
        lost ? "mcp-expired" : "mcp-failed",
        `HTTP ${error.code}: ${oneLine(error.message, 300)}`,
      );
    });
  }
}
