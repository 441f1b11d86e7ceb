// A command's view on Linux: the whole disk read-only, with covers over what it must not reach.
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { CommandRequest } from "./command-request.ts";
import { entryAt, protectedPaths, realPath } from "./protected-paths.ts";

/** Sockets that start programs outside (the session bus, Docker, WSL's interop), and WSLg's second mount of the disk. */
const COVERED = ["/run", "/var/run", "/mnt/wslg", "/mnt/wsl"];
/** What lives in those folders and is needed all the same: Nix's system, and removable disks. */
const UNCOVERED = ["/run/current-system", "/run/opengl-driver", "/run/media", "/run/host/usr"];

interface Mount {
  /** `temp`: the private temp folder. `cover`: an empty folder. `blank`: an empty file. */
  kind: "read" | "write" | "temp" | "cover" | "blank";
  path: string;
}

/** For paths that are already normal, where `isInside` would spend most of a launch's time. */
const within = (folder: string, path: string): boolean =>
  folder === "/" || path === folder || path.startsWith(`${folder}/`);

class Mounts {
  private readonly byPath = new Map<string, Mount>();

  /** The mount that decides what is seen at `path`. */
  at(path: string): Mount {
    return this.byPath.get(path) ?? (path === "/" ? { kind: "read", path } : this.at(dirname(path)));
  }

  shows(path: string): boolean {
    const { kind } = this.at(path);
    return kind === "read" || kind === "write";
  }

  set(kind: Mount["kind"], path: string): void {
    this.byPath.set(path, { kind, path });
  }

  /** A mount point cannot be renamed, but a folder above it can, which would free the name for a forgery. */
  setPinned(kind: Mount["kind"], path: string): void {
    const around = this.at(dirname(path));
    if (around.kind === "write") {
      for (let folder = dirname(path); folder !== around.path; folder = dirname(folder)) this.set("write", folder);
    }
    this.set(kind, path);
  }

  hide(path: string): void {
    const entry = path !== "/" && this.shows(path) && !this.byPath.has(path) && entryAt(path);
    if (entry && !entry.isSymbolicLink()) this.setPinned(entry.isDirectory() ? "cover" : "blank", path);
  }

  reveal(path: string): void {
    if (!this.shows(path) && entryAt(path)) this.set("read", path);
  }

  /** Outer ones first. */
  list(): Mount[] {
    return [...this.byPath.values()].sort((a, b) => a.path.length - b.path.length);
  }
}

/** A read-only mount does not stop a connection, so each socket needs a cover of its own. */
function boundSockets(): Set<string> {
  try {
    return new Set(readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*$/gm));
  } catch {
    return new Set();
  }
}

function planMounts({ grant, cwd, env, tempDir, expose = [] }: CommandRequest): {
  mounts: Mount[];
  placeholders: string[];
} {
  const mounts = new Mounts();
  const roots = grant.roots.filter(entryAt);
  const writable = grant.access !== "read-only";
  mounts.set("temp", "/tmp");
  for (const path of COVERED) mounts.hide(path);
  for (const path of UNCOVERED) mounts.reveal(path);
  // Work that lies in the real /tmp keeps its neighbours, as it does anywhere else.
  for (const path of [...roots, realPath(cwd), env.HOME]) {
    const top = path && /^\/tmp\/[^/]+/.exec(path)?.[0];
    if (top) mounts.reveal(top);
  }
  for (const root of roots) mounts.set(writable ? "write" : "read", root);
  for (const path of [...grant.hidden].sort((a, b) => a.length - b.length)) mounts.hide(path);
  const runtimeFolder = env.XDG_RUNTIME_DIR && realPath(env.XDG_RUNTIME_DIR);
  if (runtimeFolder && !within(runtimeFolder, env.HOME ?? "")) mounts.hide(runtimeFolder);
  for (const socket of boundSockets()) {
    const path = mounts.shows(socket) && realPath(socket);
    if (path && entryAt(path)?.isSocket() && !roots.some((root) => within(root, path))) mounts.hide(path);
  }
  const resolver = grant.network && realPath("/etc/resolv.conf");
  if (resolver) mounts.reveal(resolver);
  mounts.set("write", tempDir);
  for (const path of expose) {
    const real = realPath(path);
    if (real && mounts.at(real).kind !== "write") mounts.set("read", real);
  }

  const placeholders: string[] = [];
  for (const { path, folder } of writable ? roots.flatMap(protectedPaths) : []) {
    if (mounts.at(path).kind !== "write" || !(folder || entryAt(path))) continue;
    mounts.setPinned("read", path);
    // Also when it is there: it may be the placeholder of a command that ends before this one.
    if (folder) placeholders.push(path);
  }
  return { mounts: mounts.list(), placeholders };
}

function mountOptions({ kind, path }: Mount, tempDir: string): string[] {
  switch (kind) {
    case "read":
      return ["--ro-bind-try", path, path];
    case "write":
      return ["--bind", path, path];
    case "temp":
      return ["--bind", tempDir, path];
    case "cover":
      return ["--tmpfs", path];
    case "blank":
      return ["--dev-bind", "/dev/null", path];
  }
}

/** No `--new-session`: a command already leads a session of its own, and a PTY must stay its terminal. */
export function bubblewrapOptions(
  request: CommandRequest,
  mountsProc: boolean,
): { options: string[]; placeholders: string[] } {
  const { mounts, placeholders } = planMounts(request);
  const disk = mounts.find(({ path }) => path === "/");
  // With a loopback, the network that it shares is the private one that the launcher has entered.
  const sharesNetwork = request.grant.network || request.loopback?.enter.length;
  const options = [
    ...["--unshare-all", ...(sharesNetwork ? ["--share-net"] : []), "--die-with-parent", "--cap-drop", "ALL"],
    ...[disk?.kind === "write" ? "--bind" : "--ro-bind", "/", "/"],
    ...["--dev", "/dev", mountsProc ? "--proc" : "--tmpfs", "/proc"],
    ...mounts.filter((mount) => mount !== disk).flatMap((mount) => mountOptions(mount, request.tempDir)),
    ...mounts.filter(({ kind }) => kind === "cover").flatMap(({ path }) => ["--remount-ro", path]),
    ...["--chdir", request.cwd],
  ];
  return { options, placeholders };
}
