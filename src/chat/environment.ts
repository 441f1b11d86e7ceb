import type { ResolveModel } from "../models/model.ts";
import type { Hooks } from "../protocol/hooks.ts";
import type { GateEnvironment } from "../tools/gate.ts";
import type { Tool } from "../tools/tool.ts";

/** What every chat of a window shares. */
export interface AgentEnvironment extends GateEnvironment {
  resolveModel: ResolveModel;
  hooks: Hooks;
  tools(): Promise<readonly Tool[]>;
  /** The project's own instructions, or "". */
  instructions(cwd: string): Promise<string>;
  /** The processes and tasks that a chat still has running, or "". */
  describeRunning(chatId: string): Promise<string>;
}
