import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { attempt } from "../base/errors.ts";

const REFRESH_MS = 200;
const MAX_CONNECTIONS = 256;
const LISTENING = "0A";

/** The TCP ports on which these processes listen. They share one network namespace. */
export async function listeningPorts(pids: readonly number[]): Promise<number[]> {
  if (pids.length === 0 || process.platform === "win32") return [];
  if (process.platform !== "linux") {
    const args = ["-nP", "-a", "-iTCP", "-sTCP:LISTEN", "-Fn", "-p", pids.join(",")];
    const listing = await new Promise<string>((resolve) => execFile("/usr/sbin/lsof", args, (_, out) => resolve(out)));
    return [...new Set([...listing.matchAll(/^n.*:(\d+)$/gm)].map((match) => Number(match[1])))];
  }
  const open = new Set(
    pids.flatMap((pid) =>
      (attempt(() => readdirSync(`/proc/${pid}/fd`)) ?? []).map((fd) =>
        attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`)),
      ),
    ),
  );
  const rows = ["tcp", "tcp6"].flatMap(
    (table) => attempt(() => readFileSync(`/proc/${pids[0]}/net/${table}`, "utf8").split("\n")) ?? [],
  );
  const ports = rows
    .map((row) => row.trim().split(/\s+/))
    .filter((fields) => fields[3] === LISTENING && open.has(`socket:[${fields[9]}]`))
    .map((fields) => Number.parseInt(fields[1]?.split(":")[1] ?? "", 16));
  return [...new Set(ports)];
}

/**
 * Lets a sandbox without a network reach the ports that `allowed` names, and no others. A connection starts with two
 * bytes: a port to be joined with, or zero to be sent the list of ports, a line each time.
 */
export async function servePorts(path: string, allowed: () => Promise<number[]>): Promise<{ dispose(): void }> {
  let latest = { at: Number.NEGATIVE_INFINITY, ports: Promise.resolve<number[]>([]) };
  const current = (): Promise<number[]> => {
    if (performance.now() - latest.at > REFRESH_MS / 2) latest = { at: performance.now(), ports: allowed() };
    return latest.ports;
  };

  const sendLists = (client: Socket): void => {
    const send = async (): Promise<void> => {
      if (!client.writableNeedDrain) client.write(`${JSON.stringify(await current())}\n`);
    };
    const timer = setInterval(send, REFRESH_MS);
    client.on("close", () => clearInterval(timer)).on("end", () => client.destroy());
    client.resume();
    void send();
  };

  const join = (client: Socket, port: number, [host, ...others]: string[]): void => {
    const target = connect({ host, port, allowHalfOpen: true });
    const failed = (): void => (others.length > 0 ? join(client, port, others) : void client.destroy());
    target.once("error", failed).once("connect", () => {
      target.off("error", failed).on("error", () => client.destroy());
      if (client.destroyed) return void target.destroy();
      client.on("close", () => target.destroySoon());
      client.pipe(target).pipe(client);
    });
  };

  const server = createServer({ allowHalfOpen: true }, (client) => {
    // A broken connection closes, which the program at its other end sees.
    client.on("error", () => {});
    const greet = async (): Promise<void> => {
      const greeting: Buffer | null = client.read(2);
      if (!greeting) return void (client.readableEnded ? client.destroy() : client.once("readable", greet));
      const port = greeting.length === 2 ? greeting.readUInt16BE() : -1;
      if (port === 0) sendLists(client);
      else if ((await current()).includes(port)) join(client, port, ["127.0.0.1", "::1"]);
      else client.destroy();
    };
    client.once("end", () => client.bytesRead < 2 && client.destroy());
    void greet();
  });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(path), "listening");
  return { dispose: () => void server.close() };
}
