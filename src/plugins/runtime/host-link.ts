// The plugin's end of the connection to the host.
import { AsyncLocalStorage } from "node:async_hooks";
import { writeSync } from "node:fs";
import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { CHANNEL_FD } from "../protocol/calls.ts";
import { PLUGIN_LIMITS } from "../protocol/limits.ts";
import type { MethodName, ResultOf } from "../protocol/methods.ts";
import { FROM_HOST, FROM_PLUGIN, type Incoming, Peer } from "../protocol/peer.ts";

/** The command or tool call that the running code works for. */
export interface CallScope {
  context: string;
  workspace?: string;
}

export const scope = new AsyncLocalStorage<CallScope | undefined>();

let socket: Socket;
let handle: (request: Incoming) => unknown;
const peer = new Peer(
  { write: (bytes) => socket.write(bytes) },
  { incoming: FROM_HOST, outgoing: FROM_PLUGIN },
  (request) => handle(request),
);

export function serve(handler: typeof handle): void {
  handle = handler;
  const scratch = Buffer.allocUnsafeSlow(64 * 1024);
  const onread: OnReadOpts = {
    buffer: () => peer.reader.room ?? scratch,
    callback(size, buffer) {
      const chunk = (buffer as Buffer).subarray(0, size);
      // A payload outlives this read, and `scratch` is used again.
      peer.receive(buffer === scratch ? Buffer.from(chunk) : chunk);
      return true;
    },
  };
  socket = new Socket({ fd: CHANNEL_FD, onread } as SocketConstructorOpts);
  // Without the host there is nobody to work for.
  socket.on("error", () => process.exit(0));
  socket.on("end", () => process.exit(0));
}

const waiting = new Set<{ bytes: number; start(): void }>();
let callsInFlight = 0;
let bytesInFlight = 0;

/** Leaves room for the JSON part of each call, which is not measured here. */
const PAYLOAD_WINDOW = PLUGIN_LIMITS.bytesInFlight / 2;

function startWaiting(): void {
  for (const next of waiting) {
    const full = callsInFlight >= PLUGIN_LIMITS.callsInFlight || bytesInFlight + next.bytes > PAYLOAD_WINDOW;
    if (full && callsInFlight > 0) return;
    waiting.delete(next);
    callsInFlight++;
    bytesInFlight += next.bytes;
    next.start();
  }
}

/** Calls the host. Past the host's limit on open calls, a call waits here for its turn. */
export function call<Name extends MethodName>(method: Name, ...args: unknown[]): Promise<ResultOf<Name>> {
  const context = scope.getStore()?.context;
  const bytes = args.find((arg) => arg instanceof Uint8Array)?.length ?? 0;
  const release = (): void => {
    callsInFlight--;
    bytesInFlight -= bytes;
    startWaiting();
  };
  return new Promise((resolve, reject) => {
    const start = (): void => {
      const reply = peer.call({ method, args, context }) as Promise<ResultOf<Name>>;
      reply.then(release, release);
      reply.then(resolve, reject);
    };
    waiting.add({ bytes, start });
    startWaiting();
  });
}

/** What a loop that never yields may pile up before it counts as a flood. The host would see none of it. */
const UNSENT_NOTIFICATIONS = 200_000;
let unsent = 0;

export function notify(method: MethodName, ...args: unknown[]): void {
  peer.notify({ method, args, context: scope.getStore()?.context });
  unsent = socket.writableLength === 0 ? 0 : unsent + 1;
  if (unsent > UNSENT_NOTIFICATIONS || socket.writableLength > PLUGIN_LIMITS.backlogBytes) {
    writeSync(2, "The plugin flooded the host with log lines or events.\n");
    process.exit(1);
  }
}
