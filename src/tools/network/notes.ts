import type { ProcessInfo } from "../../protocol/terminal-host.ts";

const SERVERS_NAMED = 8;

function serverNote({ port, outside }: { port: number; outside?: number }): string {
  if (outside === port)
    return `It listens on port ${port}, which the user and your other commands reach at localhost:${port}.`;
  const instead = outside ? `the user reaches it at localhost:${outside}` : "the user cannot reach it";
  return `It listens on port ${port}, where your other commands reach it. Outside the sandbox that port is taken, so ${instead}.`;
}

/** For the model: what became of a command's servers and connections. */
export function trafficNotes({ traffic = {} }: ProcessInfo): string[] {
  const { servers = [], taken = [], asking = [], failures = [] } = traffic;
  return [
    ...servers.slice(0, SERVERS_NAMED).map(serverNote),
    ...(servers.length > SERVERS_NAMED ? [`It listens on ${servers.length - SERVERS_NAMED} more ports.`] : []),
    ...taken.map(
      (port) =>
        `Port ${port} is taken by a program outside the sandbox, which may be the user's. Leave that alone and use another port.`,
    ),
    ...asking.map((host) => `Its connection to ${host} waits while the user is asked, also after this turn.`),
    ...failures,
  ];
}
