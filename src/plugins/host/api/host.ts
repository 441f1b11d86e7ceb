// What the handlers of a namespace are written against.

import type { DisposableStore } from "../../../base/disposable.ts";
import { OutriggerError } from "../../../base/errors.ts";
import type { Access, ApprovalRequest, Permit } from "../../../protocol/access.ts";
import type { ToolContext } from "../../../tools/tool.ts";
import type { LogLine, RunnablePlugin } from "../../contract.ts";
import type { PluginCalls } from "../../protocol/calls.ts";
import type { MethodName, ParamsOf, ResultOf } from "../../protocol/methods.ts";
import type { Child } from "../child.ts";
import type { PluginEnvironment } from "../environment.ts";
import type { EventBus } from "../event-bus.ts";

/** The command or tool call that a plugin is working on. */
export interface Invocation {
  tool?: ToolContext;
  /** Takes a command's output. False once the limit on output is reached. */
  print?(text: string, stream: "stdout" | "stderr"): boolean;
}

/** One call from a plugin. */
export interface Call extends Invocation {
  /** The size of its message. */
  readonly bytes: number;
  /** Aborts on a timeout, when its invocation is cancelled and when the plugin ends. */
  readonly signal: AbortSignal;
  /** What it may do without asking. */
  readonly access: Access;
  /** The gate of its tool call, else the gate for work outside any chat. */
  readonly permit: Permit;
}

/** What one plugin can learn of, and do to, the others. */
export interface OtherPlugins {
  readonly events: EventBus;
  /** The installed id of the plugin that `id` names, if `deps` join it to `from`. */
  connected(from: string, id: string): string | undefined;
  shutDown(asker: string): void;
  /** Runs changes to what plugins share one after another. */
  inTurn<T>(job: () => Promise<T>): Promise<T>;
}

/** One running plugin, as its namespaces see it. */
export interface PluginHost {
  readonly plugin: RunnablePlugin;
  readonly environment: PluginEnvironment;
  readonly others: OtherPlugins;
  readonly child: Child;
  /** Freed when the plugin ends. */
  readonly resources: DisposableStore;
  /** What keeps it from being idle: servers, processes, subscriptions and chats. */
  readonly holds: Set<unknown>;
  /** The ids of the chats in which it has a turn running. */
  readonly chats: Set<string>;
  /** The `beforeChange` of each call that is open. */
  readonly changeWatchers: ReadonlySet<() => Promise<unknown>>;
  /** Makes the plugin's end wait for this work. */
  finishWith(work: Promise<unknown>): void;
  call<Name extends keyof PluginCalls>(
    method: Name,
    args: PluginCalls[Name],
    options?: { timeoutMs?: number; signal?: AbortSignal },
  ): Promise<unknown>;
  notify<Name extends keyof PluginCalls>(method: Name, ...args: PluginCalls[Name]): void;
  log(level: LogLine["level"], text: string): void;
  /** Counts against the plugin's rate of output. False, with the plugin ended, when that is used up. */
  chargeOutput(bytes: number): boolean;
  /** Asks the user, and rejects with code `refused` unless they agree. */
  confirm(question: Pick<ApprovalRequest, "title" | "subject" | "reasons">, signal: AbortSignal): Promise<void>;
}

type Answer<Name extends MethodName> = ResultOf<Name> | Promise<ResultOf<Name>>;

/** The handlers of these namespaces. Each gets arguments that are valid, from a plugin that has the row's permissions. */
export type Handlers<Namespace extends string> = {
  [Name in MethodName & `${Namespace}.${string}`]: (params: ParamsOf<Name>, call: Call) => Answer<Name>;
};

export function overLimit(limit: number, what: string): never {
  throw new OutriggerError("too-many", `A plugin can have ${limit} ${what} at most.`);
}
