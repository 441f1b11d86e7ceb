// A plugin's package.json, in Wellspring's format. The file and each of its fields are optional.
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import * as z from "zod";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { unlessMissing } from "../../disk/files.ts";
import { isInside } from "../../disk/paths.ts";
import { validate } from "../../protocol/validate.ts";
import { HOST_CONSTANTS, inMiB } from "../protocol/limits.ts";
import { DEFAULT_PERMISSIONS, HOST_API_PERMISSIONS, type Permission } from "../protocol/permissions.ts";

export const MANIFEST_FILE = "package.json";
const MAX_MANIFEST_BYTES = 1024 * 1024;
const DEFAULT_ENTRIES = ["index.ts", "index.js", "index.mjs", "index.mts"];
// biome-ignore lint/suspicious/noTemplateCurlyInString: the format's own placeholder
const WORKSPACE = "${workspace}";

/** Also safe as a file name. */
export const PLUGIN_ID = /^[A-Za-z0-9][\w.-]{0,63}$/;
const ID_RULE = "Use a letter or digit, then up to 63 letters, digits, dots, _ or -";

export interface Manifest {
  id: string;
  version: string;
  /** Relative to the plugin's folder, and free of links. */
  entry: string;
  permissions: Permission[];
  dependencies: Record<string, string>;
  optionalDependencies: Record<string, string>;
  /** It has development dependencies, so its node_modules holds more than the plugin needs. */
  checkout: boolean;
  /** Where newer versions are published, as a source. */
  published?: string;
}

/** Unknown keys are left alone, but `hostAPI` for `hostApi` would silently give the plugin the default permissions. */
function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = new Map(Object.keys(shape).map((key) => [key.toLowerCase(), key]));
  return z.looseObject(shape).superRefine((value, context) => {
    for (const key of Object.keys(value)) {
      const meant = known.get(key.trim().toLowerCase());
      if (meant && meant !== key) context.addIssue({ code: "custom", path: [key], message: `Write it as ${meant}` });
    }
  });
}

const lastSegment = (name: string): string => name.slice(name.lastIndexOf("/") + 1);
const text = z
  .string()
  .max(1000)
  .regex(/^[^\0]*$/, "It cannot hold a NUL character")
  .optional();
const packages = z.record(z.string(), z.string()).default({});
const places = z
  .array(
    z.string().refine((place) => place === WORKSPACE || place.trim().toLowerCase() !== WORKSPACE, {
      message: `Write it as ${WORKSPACE}`,
    }),
  )
  .default([]);

const manifestSchema = section({
  name: text,
  version: z.string().max(100).default("0.0.0"),
  main: text,
  dependencies: packages,
  optionalDependencies: packages,
  devDependencies: packages,
  wellspring: section({
    apiVersion: z.literal(HOST_CONSTANTS.HOST_API_VERSION, "Only version 1 is supported, as a number").optional(),
    name: z.string().regex(HOST_CONSTANTS.PLUGIN_ID, ID_RULE).optional(),
    entry: text,
    npm: text,
    github: text,
    sandbox: section({
      hostApi: z.array(z.enum(HOST_API_PERMISSIONS)).default([...DEFAULT_PERMISSIONS]),
      fs: section({ read: places, write: places }).prefault({}),
      network: z.boolean().default(false),
    }).prefault({}),
  }).prefault({}),
});
type Fields = z.infer<typeof manifestSchema>;

const badManifest = (message: string): OutriggerError => new OutriggerError("bad-manifest", message);

async function readFields(dir: string, label: string): Promise<Fields> {
  const name = `${MANIFEST_FILE} of ${label}`;
  const path = await unlessMissing(realpath(join(dir, MANIFEST_FILE)));
  if (!path) {
    const misnamed = (await readdir(dir)).find((entry) => /^package\.json(\.txt)?$/i.test(entry));
    if (misnamed) throw badManifest(`Rename ${misnamed} of ${label} to ${MANIFEST_FILE}.`);
    return manifestSchema.parse({});
  }
  const info = await stat(path);
  if (!isInside(dir, path) || !info.isFile()) throw badManifest(`${name} must be a file in the plugin's folder.`);
  if (info.size > MAX_MANIFEST_BYTES) throw badManifest(`${name} is larger than ${inMiB(MAX_MANIFEST_BYTES)}.`);
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(await readFile(path)));
  } catch (error) {
    throw badManifest(`${name} is not valid UTF-8 JSON: ${messageOf(error)}`);
  }
  return validate(manifestSchema, value, `Correct ${name}`, "bad-manifest");
}

async function findEntry(dir: string, label: string, { main, wellspring }: Fields): Promise<string> {
  const candidates = [
    { field: "wellspring.entry", file: wellspring.entry },
    { field: "main", file: main },
    ...DEFAULT_ENTRIES.map((file) => ({ field: undefined, file })),
  ].filter(({ file }) => file);
  const names = candidates.map(({ field, file }) => (field ? `${file} (${field})` : file));
  for (const [index, { file = "" }] of candidates.entries()) {
    const written = resolve(dir, file.replaceAll("\\", "/"));
    const path = isInside(dir, written) ? await unlessMissing(realpath(written)) : written;
    if (path && !isInside(dir, path)) throw badManifest(`The entry ${names[index]} of ${label} is outside its folder.`);
    if (path && (await stat(path)).isFile()) return relative(dir, path);
  }
  throw badManifest(`${label} is not a plugin: it has none of the entry files ${names.join(", ")}.`);
}

function permissionsOf({ hostApi, fs, network }: Fields["wellspring"]["sandbox"]): Permission[] {
  const writes = fs.write.includes(WORKSPACE);
  const permissions = new Set<Permission>(hostApi);
  if (writes || fs.read.includes(WORKSPACE)) permissions.add("workspace:read");
  if (writes) permissions.add("workspace:write");
  if (network) permissions.add("sockets");
  return [...permissions];
}

/** `label` is how errors name the plugin, and `folderName` its id when the manifest gives none. */
export async function readManifest(folder: string, label: string, folderName: string): Promise<Manifest> {
  const dir = await realpath(folder);
  const fields = await readFields(dir, label);
  const entry = await findEntry(dir, label, fields);
  const { name, version, wellspring, dependencies, optionalDependencies } = fields;
  const id = [wellspring.name, name, folderName]
    .map((given) => lastSegment(given ?? ""))
    .find((n) => PLUGIN_ID.test(n));
  if (!id) throw badManifest(`Set name in ${MANIFEST_FILE} of ${label}, since its folder's name is no id. ${ID_RULE}.`);
  return {
    id,
    version: oneLine(version, 100),
    entry,
    permissions: permissionsOf(wellspring.sandbox),
    dependencies,
    optionalDependencies,
    checkout: Object.keys(fields.devDependencies).length > 0,
    published: wellspring.npm ? `npm:${wellspring.npm}` : wellspring.github ? `github:${wellspring.github}` : undefined,
  };
}
