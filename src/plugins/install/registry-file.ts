// The list of installed plugins with their grants. All windows share it, so each change reads it afresh under a lock.
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import * as z from "zod";
import { delay, serial } from "../../base/async.ts";
import { OutriggerError } from "../../base/errors.ts";
import { type Lock, tryLock } from "../../disk/file-lock.ts";
import { readJson, writeAtomic } from "../../disk/files.ts";
import { validate } from "../../protocol/validate.ts";
import { descriptionSchema } from "../protocol/description.ts";
import { PERMISSIONS, type Permission } from "../protocol/permissions.ts";
import { PLUGIN_ID } from "./manifest.ts";

const VERSION = 1;
/** A holder only reads and writes one small file. */
const LOCK_WAIT_MS = 15_000;
const LOCK_RETRY_MS = 15;

const recordSchema = z.object({
  id: z.string().regex(PLUGIN_ID),
  version: z.string(),
  /** An absolute path, or `npm:…` or `github:…` without a version. For a linked plugin, its folder. */
  source: z.string(),
  /** Where an update comes from, when that is not `source`. */
  published: z.string().optional(),
  /** The name of its folder among the installed code. A linked plugin has none. */
  code: z
    .string()
    .regex(/^\w[\w.-]*$/)
    .optional(),
  entry: z.string(),
  /** Set for a repository's own plugin, which runs only where that folder is open and trusted. */
  scope: z.object({ folder: z.string(), key: z.string().regex(/^\w+$/) }).optional(),
  /** Of the files as they were accepted (a repository's plugin) or described (a linked one). */
  digest: z.string().optional(),
  granted: z.array(z.enum(Object.keys(PERMISSIONS) as Permission[])),
  enabled: z.boolean(),
  trustedUnconfined: z.boolean(),
  /** Only a cache: the next start makes a new one. */
  description: descriptionSchema.optional().catch(undefined),
});
export type PluginRecord = z.infer<typeof recordSchema>;
export type RecordKey = Pick<PluginRecord, "id" | "scope">;

const fileSchema = z.object({ version: z.literal(VERSION), plugins: z.array(recordSchema) });

export const isSame = (a: RecordKey, b: RecordKey): boolean => a.id === b.id && a.scope?.folder === b.scope?.folder;

export class RegistryFile {
  /** As last read or written. */
  records: readonly PluginRecord[] = [];
  private readonly inTurn = serial();

  constructor(readonly file: string) {}

  load(): Promise<readonly PluginRecord[]> {
    return this.inTurn(() => this.read());
  }

  /** Replaces, adds or (with `undefined`) removes one record. Resolves with the one that was there. */
  change(
    key: RecordKey,
    next: (current: PluginRecord | undefined) => PluginRecord | undefined,
  ): Promise<PluginRecord | undefined> {
    return this.inTurn(async () => {
      const lock = await this.lock();
      try {
        const records = await this.read();
        const current = records.find((record) => isSame(record, key));
        const changed = next(current);
        if (changed === current) return current;
        const plugins = [...records.filter((record) => record !== current), ...(changed ? [changed] : [])];
        plugins.sort((a, b) => a.id.localeCompare(b.id, "en"));
        await writeAtomic(this.file, `${JSON.stringify({ version: VERSION, plugins })}\n`);
        this.records = plugins;
        return current;
      } finally {
        lock.release();
      }
    });
  }

  private async read(): Promise<readonly PluginRecord[]> {
    const stored = (await readJson(this.file)) ?? { version: VERSION, plugins: [] };
    if (Number((stored as { version?: unknown }).version) > VERSION) {
      throw new OutriggerError("newer-format", `${this.file} was written by a newer Outrigger. Update the extension.`);
    }
    this.records = validate(fileSchema, stored, `Correct or delete ${this.file}`, "bad-registry").plugins;
    return this.records;
  }

  private async lock(): Promise<Lock> {
    await mkdir(dirname(this.file), { recursive: true });
    for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; await delay(LOCK_RETRY_MS)) {
      const lock = tryLock(`${this.file}.lock`);
      if (lock) return lock;
    }
    throw new OutriggerError("busy", "Another window is changing the list of plugins. Try again in a minute.");
  }
}
