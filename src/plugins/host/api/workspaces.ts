// A list of project folders that plugins share.
import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import * as z from "zod";
import { OutriggerError } from "../../../base/errors.ts";
import { readJson, writeAtomic } from "../../../disk/files.ts";
import { validate } from "../../../protocol/validate.ts";
import { workspaceEntry } from "../../protocol/shapes.ts";
import type { Handlers, PluginHost } from "./host.ts";
import { visibleFolder } from "./places.ts";

const MAX_WORKSPACES = 40;
const storedSchema = z.object({ version: z.literal(1), workspaces: z.array(workspaceEntry) });
type Entry = z.infer<typeof workspaceEntry>;

export function workspacesApi(host: PluginHost): Handlers<"workspaces"> {
  const file = join(host.environment.storageDir, "plugin-workspaces.json");

  async function read(): Promise<Entry[]> {
    const stored = (await readJson(file)) ?? { version: 1, workspaces: [] };
    return validate(storedSchema, stored, `${file} is damaged or from a newer version`, "bad-store").workspaces;
  }

  /** `change` edits the list in place. */
  function update<T>(change: (workspaces: Entry[]) => T): Promise<T> {
    return host.others.inTurn(async () => {
      const workspaces = await read();
      const result = change(workspaces);
      await writeAtomic(file, JSON.stringify({ version: 1, workspaces }, null, 2));
      return result;
    });
  }

  const edit = (id: string, fields: Partial<Entry>): Promise<Entry | null> =>
    update((workspaces) => {
      const entry = workspaces.find((candidate) => candidate.id === id);
      return entry ? Object.assign(entry, fields) : null;
    });

  return {
    "workspaces.list": async () => ({ workspaces: await read() }),
    async "workspaces.add"({ input }, call) {
      const root = await visibleFolder(host, call, input.root);
      return update((workspaces) => {
        const now = Date.now();
        const known = workspaces.find((entry) => entry.root === root);
        if (known) return { workspace: Object.assign(known, { lastSeenAt: now }), duplicate: true };
        if (workspaces.length >= MAX_WORKSPACES) {
          throw new OutriggerError("too-many", `The list holds ${MAX_WORKSPACES} folders at most. Remove one first.`);
        }
        const name = input.name?.trim() || basename(root);
        const workspace = { id: randomUUID(), name, root, createdAt: now, lastSeenAt: now };
        workspaces.push(workspace);
        return { workspace, duplicate: false };
      });
    },
    "workspaces.remove": ({ id }) =>
      update((workspaces) => {
        const index = workspaces.findIndex((entry) => entry.id === id);
        if (index >= 0) workspaces.splice(index, 1);
        return { removed: index >= 0 };
      }),
    "workspaces.rename": ({ id, name }) => edit(id, { name }),
    "workspaces.touch": ({ id }) => edit(id, { lastSeenAt: Date.now() }),
  };
}
