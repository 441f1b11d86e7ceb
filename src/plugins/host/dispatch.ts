// The one way from a plugin into the host: look up, check the grant, validate, run, audit.
import * as z from "zod";
import { abortable, lazy, serial } from "../../base/async.ts";
import { codeOf, messageOf, OutriggerError, refuse } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { Access, Permit } from "../../protocol/access.ts";
import { validate } from "../../protocol/validate.ts";
import { inMiB, PLUGIN_LIMITS } from "../protocol/limits.ts";
import type { Method } from "../protocol/method.ts";
import { DIRECT_METHODS, METHODS, type MethodName } from "../protocol/methods.ts";
import type { Incoming } from "../protocol/peer.ts";
import { howToDeclare } from "../protocol/permissions.ts";
import { agentApi } from "./api/agent.ts";
import { capabilitiesApi } from "./api/capabilities.ts";
import { eventApi } from "./api/event.ts";
import { execApi } from "./api/exec.ts";
import { filesApi } from "./api/files.ts";
import type { Call, Handlers, Invocation, PluginHost } from "./api/host.ts";
import { httpApi } from "./api/http.ts";
import { migrateApi } from "./api/migrate.ts";
import { modelsApi } from "./api/models.ts";
import { networkApi } from "./api/network.ts";
import { pluginsApi } from "./api/plugins.ts";
import { Programs } from "./api/programs.ts";
import { ptyApi } from "./api/pty.ts";
import { runtimeApi } from "./api/runtime.ts";
import { workspacesApi } from "./api/workspaces.ts";
import type { AuditLog } from "./audit.ts";

/** The runtime makes a function of `api` from each. */
export const STUB_NAMES = Object.keys(DIRECT_METHODS);

/** An invocation, while the host waits for it. */
export interface OpenInvocation extends Invocation {
  signal: AbortSignal;
  /** Stops its clock, until the function that this returns is called. */
  pause(): () => void;
}

function parserOf(name: string, { params }: Method): (args: unknown[]) => unknown {
  const schema = z.object(params);
  const fields = Object.entries(params).map(([key, type]) => ({ key, takesNull: z.safeParse(type, null).success }));
  return (args) => {
    const named: Record<string, unknown> = {};
    // JSON has turned each `undefined` in the list into `null`.
    fields.forEach(({ key, takesNull }, index) => {
      named[key] = takesNull ? args[index] : (args[index] ?? undefined);
    });
    return validate(schema, named, `Wrong arguments for ${name}`, "bad-arguments");
  };
}

const ROWS = new Map(
  Object.entries<Method>(METHODS).map(([name, row]) => [name, { ...row, parser: lazy(() => parserOf(name, row)) }]),
);

function handlersFor(host: PluginHost): Handlers<string> {
  const programs = new Programs(host);
  return {
    ...runtimeApi(host),
    ...filesApi(host),
    ...eventApi(host),
    ...httpApi(host),
    ...execApi(programs),
    ...ptyApi(host, programs),
    ...capabilitiesApi(host, programs),
    ...agentApi(host),
    ...modelsApi(host),
    ...networkApi(host),
    ...pluginsApi(host),
    ...workspacesApi(host),
    ...migrateApi(host),
  };
}

class IncomingCall implements Call {
  readonly tool: Invocation["tool"];
  readonly print: Invocation["print"];
  private controller: AbortController | undefined;

  constructor(
    readonly bytes: number,
    invocation: Invocation | undefined,
    private readonly outside: { access(): Access; permit: Permit },
  ) {
    this.tool = invocation?.tool;
    this.print = invocation?.print;
  }

  /** Most calls never look at it, and a signal costs as much as the rest of the dispatch. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    return this.controller.signal;
  }

  get access(): Access {
    return this.tool?.access ?? this.outside.access();
  }

  get permit(): Permit {
    return (need) => (this.tool ?? this.outside).permit(need, this.signal);
  }

  abort(reason: unknown): void {
    this.controller ??= new AbortController();
    this.controller.abort(reason);
  }
}

export function createDispatcher(
  host: PluginHost,
  audit: AuditLog,
  invocations: ReadonlyMap<string, OpenInvocation>,
  defaultTimeoutMs: number,
): (request: Incoming) => unknown {
  const { plugin, environment } = host;
  const handlers = handlersFor(host);
  const gate = environment.permitFor(`Plugin ${plugin.id}`);
  // So that a plugin has one dialog open at most.
  const inTurn = serial();
  const permit: Permit = (need, signal) =>
    abortable(
      inTurn(async () => {
        signal?.throwIfAborted();
        const grant = await gate(need, signal);
        if (need.kind !== "read") await Promise.all(Array.from(host.changeWatchers, (watcher) => watcher()));
        return grant;
      }),
      signal,
    );
  const outside = { access: environment.access, permit };
  const open = new Set<(reason: unknown) => void>();
  let bytesInFlight = 0;
  host.resources.add({
    dispose() {
      for (const abort of open) abort(new OutriggerError("stopped", "The plugin has ended."));
    },
  });

  /** Settles as `work` does, unless the time runs out, the invocation is cancelled or the plugin ends. */
  function supervise(
    work: Promise<unknown>,
    name: string,
    row: Method,
    call: IncomingCall,
    invocation?: OpenInvocation,
  ) {
    return new Promise((resolve, reject) => {
      const timeoutMs = row.timeoutMs ?? defaultTimeoutMs;
      const resume = row.timeoutMs === undefined ? undefined : invocation?.pause();
      const finish = (): void => {
        if (!open.delete(abort)) return;
        bytesInFlight -= call.bytes;
        clearTimeout(timer);
        invocation?.signal.removeEventListener("abort", onCancel);
        resume?.();
      };
      const abort = (reason: unknown): void => {
        finish();
        call.abort(reason);
        reject(reason);
      };
      const onCancel = (): void => abort(invocation?.signal.reason);
      const onTimeout = (): void => abort(new OutriggerError("timeout", `${name} took over ${timeoutMs / 1000} s.`));
      const timer = timeoutMs > 0 ? setTimeout(onTimeout, timeoutMs) : undefined;
      open.add(abort);
      bytesInFlight += call.bytes;
      invocation?.signal.addEventListener("abort", onCancel);
      work.then(finish, finish);
      work.then(resolve, reject);
    });
  }

  function run({ method, args, context, bytes, wantsReply }: Incoming): unknown {
    const row = ROWS.get(method);
    if (!row) throw new OutriggerError("unknown-method", `The host has no method ${oneLine(method, 80)}.`);
    const missing = row.needs.find((need) => !plugin.permissions.includes(need));
    if (missing) refuse(`${method} needs ${howToDeclare(missing)} of package.json.`);
    if (!row.instant) {
      if (!wantsReply) throw new OutriggerError("bad-arguments", `${method} is a call, not a notification.`);
      if (open.size >= PLUGIN_LIMITS.callsInFlight || bytesInFlight + bytes > PLUGIN_LIMITS.bytesInFlight) {
        const limit = `${PLUGIN_LIMITS.callsInFlight} calls or ${inMiB(PLUGIN_LIMITS.bytesInFlight)}`;
        throw new OutriggerError("too-many", `The host works on ${limit} at once. Await some calls first.`);
      }
    }
    const invocation = context === undefined ? undefined : invocations.get(context);
    const call = new IncomingCall(bytes, invocation, outside);
    const handler = handlers[method as MethodName] as (params: unknown, call: Call) => unknown;
    const result = handler(row.parser()(args), call);
    return result instanceof Promise ? supervise(result, method, row, call, invocation) : result;
  }

  return (request) => {
    const audited = ROWS.has(request.method) ? request.method : "(unknown)";
    const allowed = (value: unknown): unknown => {
      audit.record(audited, "allowed");
      return value;
    };
    const failed = (error: unknown): never => {
      const code = codeOf(error);
      const invalid = code === "bad-arguments" || code === "unknown-method";
      audit.record(audited, code === "refused" ? "refused" : invalid ? "invalid" : "allowed");
      // Nobody waits for a notification, so its author would never learn why it did nothing.
      if (!request.wantsReply && host.chargeOutput(request.bytes)) host.log("error", messageOf(error));
      throw error;
    };
    try {
      const result = run(request);
      return result instanceof Promise ? result.then(allowed, failed) : allowed(result);
    } catch (error) {
      return failed(error);
    }
  };
}
