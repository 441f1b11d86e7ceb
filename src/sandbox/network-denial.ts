import { clipMiddle } from "../base/text.ts";
import type { ProcessInfo } from "../protocol/terminal-host.ts";

const MAX_SCANNED_CHARS = 64_000;

const NO_ROUTE =
  /(?:getaddrinfo|connect|errno|code:?) '?(?:ENOTFOUND|EAI_AGAIN|ENETUNREACH|EPERM)|network is unreachable|could(?:n't| not) resolve (?:host|address)|failure (?:in name resolution|resolving)|name or service not known|nodename nor servname|no such host|dns error|UnknownHostException|dial (?:tcp|udp).*(?:lookup|not permitted)/i;
/** On a private loopback this is no doing of the sandbox: nothing listens there, inside or outside. */
const REFUSED = /ECONNREFUSED|connection refused|could(?:n't| not) connect|failed to connect/i;
/** How curl reports any failure to connect, also to an address without a route. */
const FAILED_ELSEWHERE = /failed to connect to (?!localhost|127\.|::1)/i;

const ASK = "run it again with network: true and a justification.";

/** For the model: why a connection that passed the proxy by has failed. `problem` is why a command has no proxy. */
export function explainNoNetwork(
  { sandbox, network, proxied }: Pick<ProcessInfo, "sandbox" | "network" | "proxied">,
  output: string,
  problem = "its loopback could not be made",
): string | undefined {
  if (!sandbox || network) return undefined;
  const text = clipMiddle(output, MAX_SCANNED_CHARS);
  const noRoute = NO_ROUTE.test(text) || FAILED_ELSEWHERE.test(text);
  if (!proxied) {
    if (!noRoute && !REFUSED.test(text)) return undefined;
    return `The sandbox gave this command no network, since ${problem}. If it is needed, ${ASK}`;
  }
  if (noRoute) {
    return `The sandbox's only way out is the proxy in $HTTPS_PROXY (HTTP and SOCKS 5), and this program seems to ignore it. Point it there (Node's fetch needs NODE_USE_ENV_PROXY=1 and Node 22.21), or ${ASK}`;
  }
  if (sandbox !== "seatbelt" || !REFUSED.test(text)) return undefined;
  return `A service of the user's on localhost is reached only through $HTTP_PROXY, or once its port is in outrigger.sandbox.allowHosts. If that is what failed, ask the user, or ${ASK}`;
}
