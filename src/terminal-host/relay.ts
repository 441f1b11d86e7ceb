import { closeSync, openSync, writeSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { lazy } from "../base/async.ts";

function dial(path: string, port: number): Socket {
  const socket = connect({ path, allowHalfOpen: port !== 0 });
  socket.write(Buffer.of(port >> 8, port & 0xff));
  return socket;
}

function listen(path: string, port: number): Server {
  const server = createServer({ allowHalfOpen: true }, (client) => {
    const host = dial(path, port);
    client.on("error", () => host.destroy());
    host.on("error", () => client.destroy());
    client.pipe(host).pipe(client);
  });
  // The command may have taken the port for itself. The sandbox has no interface but loopback.
  return server.on("error", () => {}).listen(port);
}

/** Runs inside a sandbox that has no network, and offers there the ports that `servePorts` shares at `path`. */
export function relay(path: string): void {
  // Ctrl+C is meant for the command.
  for (const signal of ["SIGINT", "SIGQUIT", "SIGTSTP"]) process.on(signal, () => {});
  const servers = new Map<number, Server>();
  const ready = lazy(() => {
    writeSync(1, String(process.pid));
    closeSync(1);
    // Or the next connection would become the standard output, which Node never closes.
    openSync("/dev/null", "w");
  });
  const lists = dial(path, 0).on("close", () => process.exit());
  createInterface({ input: lists })
    // The socket then closes, which ends the relay.
    .on("error", () => {})
    .on("line", (line) => {
      const ports: number[] = JSON.parse(line);
      for (const port of ports) if (!servers.has(port)) servers.set(port, listen(path, port));
      for (const [port, server] of servers) if (!ports.includes(port) && servers.delete(port)) server.close();
      setImmediate(ready);
    });
}
