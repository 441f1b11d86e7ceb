// `fs`, `workspaceFs`, `pluginData` and `fileRoots`: one file API over four kinds of root.
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { serial } from "../../../base/async.ts";
import { OutriggerError, refuse } from "../../../base/errors.ts";
import { isInside, resolveLinks } from "../../../disk/paths.ts";
import { isHidden, writeObjection } from "../../../policy/paths.ts";
import { inMiB, PLUGIN_LIMITS } from "../../protocol/limits.ts";
import * as disk from "./disk.ts";
import type { Call, Handlers, PluginHost } from "./host.ts";
import { visibleFolder, workspaceOf } from "./places.ts";

/** Larger files are read one at a time, each once the plugin has taken the last. */
const LARGE_FILE_BYTES = 256 * 1024;

interface Root {
  /** The folder that `key` stands for, free of links. */
  folder(key: string, call: Call): Promise<string> | string;
  checkRead?(path: string): Promise<void>;
  /** `bytes` is what the change adds, or `undefined` for a removal. */
  checkChange(folder: string, path: string, call: Call, bytes?: number): Promise<void>;
  schedule(change: () => Promise<void>): Promise<void>;
  newFileMode: number;
}

function dataRoot(folder: Root["folder"]): Root {
  const used = new Map<string, number>();
  return {
    folder,
    newFileMode: 0o600,
    // A plugin that saves its state without awaiting still ends up with the newest.
    schedule: serial(),
    // The sum only grows between two counts, so the disk is read again before anything is refused.
    async checkChange(root, _path, _call, bytes) {
      if (bytes === undefined) return;
      const added = Math.max(bytes, disk.BLOCK_BYTES);
      let total = (used.get(root) ?? Number.POSITIVE_INFINITY) + added;
      if (total > PLUGIN_LIMITS.dataBytes) total = (await disk.sizeOfFolder(root)) + added;
      used.set(root, total);
      if (total <= PLUGIN_LIMITS.dataBytes) return;
      throw new OutriggerError("too-large", `A plugin's data can take ${inMiB(PLUGIN_LIMITS.dataBytes)} at most.`);
    },
  };
}

/** The user's own files, under the rules of the agent's file tools. */
function userRoot({ environment }: PluginHost, folder: Root["folder"]): Root {
  return {
    folder,
    newFileMode: 0o666,
    // A change that waits for approval in one chat must not hold up another.
    schedule: (change) => change(),
    async checkRead(path) {
      if (isHidden(await environment.boundary(), path)) refuse(`${path} holds credentials or the editor's own state.`);
    },
    async checkChange(root, path, call, bytes) {
      if (call.access === "read-only") refuse("access is read-only, so no file can be changed.");
      const boundary = await environment.boundary();
      if (bytes === undefined && boundary.hidden.some((hidden) => isInside(path, hidden))) {
        refuse(`${path} holds credentials or the editor's own state.`);
      }
      // The user has agreed to a folder outside the workspace, though not to what can run code in it.
      const inWorkspace = boundary.roots.some((workspace) => isInside(workspace, path));
      if (inWorkspace || call.tool || (await writeObjection({ ...boundary, roots: [root] }, path))) {
        await call.permit({ kind: "write", path });
      }
    },
  };
}

function fileHandlers<Kind extends string>(kind: Kind, root: Root, host: PluginHost) {
  type At = { root: string; path: string };
  const oneLarge = serial();

  /** With `keepLink`, a link at the end of the path is meant itself. */
  async function locate({ root: key, path }: At, call: Call, keepLink = false) {
    const folder = await root.folder(key, call);
    const outside = (): never => refuse(`${path} is not a relative path inside ${folder}.`);
    const given = resolve(folder, path);
    if (isAbsolute(path) || !isInside(folder, given)) outside();
    const real = keepLink ? join(await resolveLinks(dirname(given)), basename(given)) : await resolveLinks(given);
    if (!isInside(folder, real)) outside();
    await root.checkRead?.(real);
    return { folder, real };
  }

  function change(at: At, call: Call, bytes: number | undefined, apply: (path: string) => Promise<void>) {
    const work = root.schedule(async () => {
      const { folder, real } = await locate(at, call, bytes === undefined);
      if (bytes === undefined && real === folder) refuse("the root itself cannot be removed.");
      await root.checkChange(folder, real, call, bytes);
      await apply(real);
    });
    // What a plugin saves as it stops is not lost.
    host.finishWith(work);
    return work;
  }

  const admit = (size: number, read: () => Promise<Buffer>): Promise<Buffer> =>
    size < LARGE_FILE_BYTES
      ? read()
      : oneLarge(async () => {
          await host.child.drained();
          return read();
        });

  const handlers = {
    readBytes: async (at: At, call: Call) => disk.readBytes((await locate(at, call)).real, admit),
    stat: async (at: At, call: Call) => disk.statPath((await locate(at, call)).real),
    list: async (at: At, call: Call) => disk.listFolder((await locate(at, call)).real),
    writeBytes: (at: At & { bytes: Uint8Array }, call: Call) =>
      change(at, call, at.bytes.length, (path) => disk.writeBytes(path, at.bytes, root.newFileMode)),
    mkdir: (at: At, call: Call) => change(at, call, 0, disk.makeFolder),
    remove: (at: At, call: Call) => change(at, call, undefined, disk.removePath),
  };
  return Object.fromEntries(Object.entries(handlers).map(([name, handler]) => [`${kind}.${name}`, handler])) as {
    [Name in keyof typeof handlers as `${Kind}.${Name}`]: (typeof handlers)[Name];
  };
}

export function filesApi(host: PluginHost): Handlers<"fs" | "workspaceFs" | "pluginData" | "fileRoots"> {
  const { plugin, environment, others } = host;
  const opened = new Set<string>();

  function dataOf(name: string): string | undefined {
    const id = others.connected(plugin.id, name);
    return id && environment.installPort.dataDirOf(id);
  }

  const own = dataRoot(() => resolveLinks(plugin.dataDir));
  const shared = dataRoot((name) => resolveLinks(dataOf(name) ?? refuse(`no deps join this plugin to ${name}.`)));
  const workspace = userRoot(host, (_key, call) => workspaceOf(host, call));
  const chosen = userRoot(host, (key) => (opened.has(key) ? key : refuse(`${key} was not opened.`)));
  return {
    ...fileHandlers("fs", own, host),
    ...fileHandlers("pluginData", shared, host),
    ...fileHandlers("workspaceFs", workspace, host),
    ...fileHandlers("fileRoots", chosen, host),
    "pluginData.open": ({ id }) => dataOf(id) ?? null,
    async "fileRoots.open"({ root }, call) {
      if (!isAbsolute(root)) throw new OutriggerError("bad-arguments", `${root} is not an absolute path.`);
      const folder = await visibleFolder(host, call, root);
      const { roots } = await environment.boundary();
      if (![...roots, ...opened].some((known) => isInside(known, folder))) {
        const reasons = ["It is outside the workspace. The plugin could read and change every file in it."];
        await host.confirm({ title: "Open this folder?", subject: folder, reasons }, call.signal);
      }
      opened.add(folder);
      return folder;
    },
  };
}
