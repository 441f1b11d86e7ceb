import { messageOf } from "../../base/errors.ts";
import { HOOK_EVENT_CLASSES, HOOK_NAMES, type HookName } from "../protocol/calls.ts";
import { reportError } from "./log.ts";

type Handler = (event?: object) => unknown;

const registered = new Map(HOOK_NAMES.map((name) => [name, new Set<{ handler: Handler }>()]));

class HookEvent {
  constructor(fields: object) {
    Object.assign(this, fields);
  }
}
class SessionLifecycleEvent extends HookEvent {}

const eventClasses: Record<string, typeof HookEvent> = { SessionLifecycleEvent };
for (const name of Object.values(HOOK_EVENT_CLASSES)) {
  if (name)
    eventClasses[name] = class extends (/^(Session|Before|After)/.test(name) ? SessionLifecycleEvent : HookEvent) {};
}

function registrar(name: HookName): (handler: Handler) => () => void {
  return (handler) => {
    if (typeof handler !== "function") throw new TypeError(`${name} takes a function.`);
    const entry = { handler };
    registered.get(name)?.add(entry);
    return () => void registered.get(name)?.delete(entry);
  };
}

/** The 20 hook functions and their event classes. */
export const hookExports = {
  ...eventClasses,
  ...Object.fromEntries(HOOK_NAMES.map((name) => [name, registrar(name)])),
};

export const registeredHooks = (): HookName[] => HOOK_NAMES.filter((name) => registered.get(name)?.size);

/** Runs each handler in order, also after one has thrown. */
export async function runHook(name: HookName, fields?: object): Promise<{ prompt?: unknown; error?: string }> {
  const EventClass = eventClasses[HOOK_EVENT_CLASSES[name] ?? ""];
  const event = EventClass && fields && new EventClass(fields);
  let firstError: string | undefined;
  for (const { handler } of [...(registered.get(name) ?? [])]) {
    try {
      await handler(event);
    } catch (error) {
      reportError(`The hook ${name} failed`, error);
      firstError ??= messageOf(error);
    }
  }
  return { prompt: (event as { prompt?: unknown } | undefined)?.prompt, error: firstError };
}
