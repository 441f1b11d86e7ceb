import { messageOf } from "../base/errors.ts";
import type { Loopback } from "../protocol/network.ts";
import type { WorkingSandbox } from "../sandbox/status.ts";
import type { Connection } from "./connection.ts";

const OLD_HOST =
  "the terminal host is from before Outrigger's update. The next one starts when the window reloads with no terminal or command running";

/** The way into a namespace stays the same while it lasts, which saves each later launch a round trip. */
const known = new WeakMap<Connection, Map<string, Loopback>>();

export const forgetLoopbacks = (host: Connection): void => void known.delete(host);

/** A place on the loopback `key`, or why there is none. Without one a command has an empty network of its own. */
export async function joinLoopback(
  host: Connection,
  sandbox: WorkingSandbox,
  key: string,
  readOnly: boolean,
): Promise<{ loopback?: Loopback; problem?: string }> {
  let programs: { bwrap: string; nsenter: string } | undefined;
  if (sandbox.kind === "bubblewrap") {
    if (!sandbox.nsenter) return { problem: "nsenter, of the util-linux package, is not on PATH" };
    programs = { bwrap: sandbox.program, nsenter: sandbox.nsenter };
  }
  try {
    const name = `${readOnly} ${key}`;
    const loopback = known.get(host)?.get(name) ?? (await host.request("joinLoopback", { key, readOnly, programs }));
    if (programs) known.set(host, (known.get(host) ?? new Map()).set(name, loopback));
    return { loopback };
  } catch (error) {
    return { problem: messageOf(error).includes("has no method") ? OLD_HOST : messageOf(error) };
  }
}
