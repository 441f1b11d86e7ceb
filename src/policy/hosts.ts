// Which hosts the user has allowed, and what kind of place an address is.
import { BlockList, isIP } from "node:net";
import * as z from "zod";
import { type Endpoint, endpointText, normalHost } from "../protocol/network.ts";
import { setting } from "../protocol/settings.ts";

interface HostRule {
  host: string;
  /** It stands for the names below `host`, and not for `host` itself. */
  below: boolean;
  port?: number;
}

function parseRule(text: string): HostRule | undefined {
  const bareAddress = isIP(text.trim()) === 6;
  const [, star, name = "", port] =
    /^(\*\.)?(.*?)(?::(\d+))?$/.exec(bareAddress ? `[${text.trim()}]` : text.trim()) ?? [];
  const host = normalHost(name);
  if (!host || (star && isIP(host)) || (port && (Number(port) < 1 || Number(port) > 65_535))) return undefined;
  return { host, below: Boolean(star), port: port ? Number(port) : undefined };
}

const rule = z.string().refine((text) => parseRule(text), {
  error: ({ input }) => `"${input}" is not a host such as example.com, *.example.com or 127.0.0.1:5432`,
});
export const allowHostsSetting = setting("sandbox.allowHosts", z.array(rule).default([]));

export function allows(rules: readonly string[], { host, port }: Endpoint): boolean {
  return rules.map(parseRule).some((rule) => {
    if (!rule || (rule.port ?? port) !== port) return false;
    return rule.below ? !isIP(host) && host.endsWith(`.${rule.host}`) : host === rule.host;
  });
}

function ranges(...subnets: string[]): BlockList {
  const list = new BlockList();
  for (const subnet of subnets) {
    const [address = "", prefix] = subnet.split("/");
    if (isIP(address) === 6) list.addSubnet(address, Number(prefix), "ipv6");
    else {
      list.addSubnet(address, Number(prefix));
      // As a NAT64 gateway writes it.
      list.addSubnet(`64:ff9b::${address}`, 96 + Number(prefix), "ipv6");
    }
  }
  return list;
}

/** The first that holds an address decides. `metadata`: where a cloud hands out the machine's credentials. */
const PLACES = Object.entries({
  metadata: ranges("169.254.0.0/16", "100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32", "fd20:ce::254/128"),
  loopback: ranges("127.0.0.0/8", "0.0.0.0/8", "::/127"),
  private: ranges(
    ...["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "192.0.0.0/24", "224.0.0.0/3"],
    ...["fc00::/7", "fe80::/9", "ff00::/8", "64:ff9b:1::/48", "::/96"],
  ),
}) as [Place, BlockList][];

export type Place = "metadata" | "loopback" | "private" | "public";

/** A name counts as public until it is resolved. */
export function placeOf(host: string): Place {
  const version = isIP(host);
  const found = version && PLACES.find(([, list]) => list.check(host, version === 6 ? "ipv6" : "ipv4"));
  return found ? found[0] : "public";
}

/** What an answer about this endpoint stands for: a name on any port, but an address on this one only. */
export const ruleFor = (endpoint: Endpoint): string => (isIP(endpoint.host) ? endpointText(endpoint) : endpoint.host);
