// A command's profile on macOS. Of the rules that match, the last one decides.
import { dirname } from "node:path";
import { isInside } from "../disk/paths.ts";
import type { CommandRequest } from "./command-request.ts";
import type { FilePlan } from "./file-plan.ts";

const lookUp = (...services: string[]): string =>
  `(allow mach-lookup ${services.map((name) => `(global-name "com.apple.${name}")`).join(" ")})`;

const BASE = [
  "(version 1)",
  "(deny default)",
  "(allow process-exec process-fork)",
  "(allow signal process-info* (target same-sandbox))",
  "(allow sysctl-read ipc-posix-sem ipc-posix-shm user-preference-read pseudo-tty)",
  '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
  lookUp("system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "bsd.dirhelper", "system.logger", "logd"),
  lookUp("system.notification_center", "PowerManagement.control", "FSEvents"),
  "(allow file-read*)",
  '(allow file-write* file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))',
  // Terminals that it opens itself. Of the others it may only control the one that it was given.
  '(allow file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))',
  '(deny file-read-data (require-all (regex #"^/dev/ttys[0-9]+$") (require-not (extension "com.apple.sandbox.pty"))))',
  '(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))',
  "(allow system-socket (socket-domain AF_UNIX))",
  '(allow network-bind network-inbound (local ip "localhost:*"))',
];

/** What checks a certificate. */
const TLS = lookUp("SecurityServer", "trustd", "trustd.agent", "ocspd");

const NETWORK = [
  "(allow system-socket)",
  "(allow network-bind network-inbound (local ip))",
  '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))',
  lookUp("dnssd.service", "SystemConfiguration.DNSConfiguration", "SystemConfiguration.configd", "networkd"),
  TLS,
];

/** macOS has one loopback for all, so what listens there at the launch and is not the workspace's is closed by port. */
function loopbackRules(loopback: CommandRequest["loopback"]): string[] {
  if (!loopback) return [];
  return [
    TLS,
    // Java binds to ::ffff:127.0.0.1, which "localhost" does not match, and Seatbelt knows no other host but "*".
    '(allow network-bind network-inbound (local ip "*:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
    ...loopback.closedPorts.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`),
  ];
}

/** Paths go in as parameters, so that no character in one can change the profile. */
export function seatbeltOptions({ grant, tempDir, loopback, standIns }: CommandRequest, plan: FilePlan): string[] {
  const parameters: string[] = [];
  const parameter = (path: string): string => `(param "P${parameters.push(path) - 1}")`;
  const below = (path: string): string => `(subpath ${parameter(path)})`;
  const writable = grant.access === "read-only" ? [] : [...grant.roots, ...plan.writable];
  const hidden = [...grant.hidden, ...plan.hidden];
  const places = [
    ...hidden.map((path) => ({ path, verdict: "deny", writes: true })),
    ...grant.roots.map((path) => ({ path, verdict: "allow", writes: writable.length > 0 })),
    ...plan.readable.concat(standIns ?? []).map((path) => ({ path, verdict: "allow", writes: false })),
    ...plan.writable.map((path) => ({ path, verdict: "allow", writes: true })),
    { path: tempDir, verdict: "allow", writes: true },
  ].sort((a, b) => a.path.length - b.path.length);

  // Rules go by path, so renaming a folder above a hidden one would show it. And a link in the place of a
  // writable folder would open its target to the next command.
  const pinned = new Set([...writable, tempDir]);
  for (const path of [...plan.locked, ...hidden]) {
    for (let up = dirname(path); up !== "/" && writable.some((root) => isInside(root, up)); up = dirname(up))
      pinned.add(up);
  }
  const profile = [
    ...BASE,
    ...(grant.network ? NETWORK : loopbackRules(loopback)),
    ...places.flatMap(({ path, verdict, writes }) => {
      const place = below(path);
      // The same operations in both directions: a rule for one by name would outrank a later one for `file-read*`.
      return [
        `(${verdict} file-read-data file-read-xattr${writes ? " file-write*" : ""} ${place})`,
        `(${verdict} network-bind network-inbound (local unix-socket ${place}))`,
        `(${verdict} network-outbound (remote unix-socket ${place}))`,
      ];
    }),
    ...[...plan.locked, ...plan.refused].map((path) => `(deny file-write* ${below(path)})`),
    ...[...pinned].map((path) => `(deny file-write-unlink (literal ${parameter(path)}))`),
  ];
  return [...parameters.flatMap((path, index) => ["-D", `P${index}=${path}`]), "-p", profile.join("\n")];
}
