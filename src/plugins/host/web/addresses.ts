import { BlockList, isIPv6 } from "node:net";
import { lazy } from "../../../base/async.ts";

/** From IANA's registries of special-purpose addresses: all that is not a host on the public internet. */
const SPECIAL_V4 = [
  ...["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24"],
  ...["192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3"],
];
/** Inside global unicast: tunnels that carry an IPv4 address, and documentation. */
const SPECIAL_V6 = ["2001::/23", "2001:db8::/32", "2002::/16"];

function rangesOf(subnets: readonly string[]): () => BlockList {
  return lazy(() => {
    const list = new BlockList();
    for (const subnet of subnets) {
      const [address = "", bits] = subnet.split("/");
      list.addSubnet(address, Number(bits), isIPv6(address) ? "ipv6" : "ipv4");
    }
    return list;
  });
}

const special = rangesOf([...SPECIAL_V4, ...SPECIAL_V6]);
const globalV6 = rangesOf(["2000::/3"]);
const loopback = rangesOf(["127.0.0.0/8", "::1/128"]);

/** `address` is an IP address. */
export function isPublic(address: string): boolean {
  if (!isIPv6(address)) return !special().check(address);
  return globalV6().check(address, "ipv6") && !special().check(address, "ipv6");
}

/** False for anything that is not an IP address. */
export const isLoopback = (address: string): boolean => loopback().check(address, isIPv6(address) ? "ipv6" : "ipv4");
