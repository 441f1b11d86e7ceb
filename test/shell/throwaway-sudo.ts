import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { quote } from "../../src/shell/script.ts";
import { writeFiles } from "../support/app.ts";

const UID = 4242;

/**
 * A command line that runs `script` as a made-up user who may use the real sudo with `password`. It runs in namespaces
 * of its own, without a network, where /etc holds only that user's accounts and rules.
 */
export function asThrowawayUser(folder: string, password: string, defaults: string, script: string): string {
  const hash = execFileSync("openssl", ["passwd", "-6", "-stdin"], { input: password, encoding: "utf8" }).trim();
  const etc = join(folder, "etc");
  writeFiles(etc, {
    passwd: `root:x:0:0::/:/bin/sh\nmadeup:x:${UID}:${UID}::/:/bin/sh\n`,
    group: `root:x:0:\nmadeup:x:${UID}:\n`,
    shadow: `root:!:19000::::::\nmadeup:${hash}:19000::::::\n`,
    hosts: "127.0.0.1 madeup\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files\n",
    "pam.d/sudo": "auth required pam_unix.so\naccount required pam_permit.so\nsession required pam_permit.so\n",
    sudoers: `Defaults !syslog, !lecture, !fqdn, timestamp_timeout=0, ${defaults}\nmadeup ALL=(ALL) ALL\n`,
  });
  // In a user namespace the machine's root is nobody, so sudo and its plugins are copies that this root owns.
  const steps = [
    "mount -t tmpfs -o mode=755 none /run",
    "mount -t tmpfs -o mode=755 none /var",
    `cp -r ${quote(etc)} /usr/libexec/sudo /run`,
    "install -D -m 4755 /usr/bin/sudo /run/bin/sudo",
    "mount --bind /run/sudo /usr/libexec/sudo",
    "mount --bind /run/etc /etc",
    "hostname madeup",
    "cd /",
    `PATH=/run/bin:/usr/bin exec setpriv --reuid ${UID} --regid ${UID} --clear-groups bash -c ${quote(script)}`,
  ];
  const asRoot = process.getuid?.() === 0 ? "" : "--map-auto --map-root-user";
  return `unshare ${asRoot} --mount --net --uts sh -ec ${quote(steps.join("; "))}`;
}
