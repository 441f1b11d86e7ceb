// Fills the generated parts of the plugin API's reference and type definitions from the method table.
// test/plugins/host/reference.test.ts checks both, and rewrites them when run with `--update`.
import type * as z from "zod";
import { HOOK_EVENT_CLASSES } from "../../src/plugins/protocol/calls.ts";
import { HOST_CONSTANTS, inMiB, PLUGIN_LIMITS, PLUGIN_TIMEOUTS_MS } from "../../src/plugins/protocol/limits.ts";
import type { Method } from "../../src/plugins/protocol/method.ts";
import { DIRECT_METHODS, METHODS } from "../../src/plugins/protocol/methods.ts";
import { howToDeclare, PERMISSIONS, type Permission } from "../../src/plugins/protocol/permissions.ts";

/** The definitions of the types that have a name, in the order of first use. */
const named = new Map<string, string>();

function field(name: string, schema: z.ZodType): string {
  const { def } = schema as z.ZodOptional<z.ZodType>;
  return def.type === "optional" ? `${name}?: ${typeOf(def.innerType)}` : `${name}: ${typeOf(schema)}`;
}

function structureOf(schema: z.ZodType): string {
  const def = schema.def as z.core.$ZodTypes["_zod"]["def"];
  const inner = (part: unknown): string => typeOf(part as z.ZodType);
  switch (def.type) {
    case "object":
      return `{ ${Object.entries(def.shape)
        .map(([name, part]) => field(name, part as z.ZodType))
        .join("; ")} }`;
    case "array":
      return `${inner(def.element)}[]`;
    case "record":
      return `Record<string, ${inner(def.valueType)}>`;
    case "enum":
      return Object.values(def.entries)
        .map((value) => JSON.stringify(value))
        .join(" | ");
    case "union":
      return def.options.map(inner).join(" | ");
    case "nullable":
      return `${inner(def.innerType)} | null`;
    default:
      return def.type;
  }
}

function typeOf(schema: z.ZodType): string {
  const name = schema.description;
  if (!name) return structureOf(schema);
  if (schema.def.type !== "custom" && !named.has(name)) named.set(name, structureOf(schema));
  return name;
}

const paramsOf = ({ params }: Method): string =>
  Object.entries(params)
    .map(([name, schema]) => field(name, schema as z.ZodType))
    .join(", ");

function byNamespace(methods: Record<string, Method>): [string, [string, Method][]][] {
  const groups = new Map<string, [string, Method][]>();
  for (const [full, row] of Object.entries(methods)) {
    const [namespace = "", name = ""] = full.split(".");
    groups.set(namespace, [...(groups.get(namespace) ?? []), [name, row]]);
  }
  return [...groups];
}

/** Replaces what stands between each `generated: <name>` line and the next `end generated` line. */
function fill(text: string, parts: Record<string, string>): string {
  return text.replace(
    /(generated: (\w+).*\n)[\s\S]*?(?=^.*end generated)/gm,
    (_all, opening, name) => `${opening}${parts[name]}\n`,
  );
}

const code = (text: string): string => `\`${text.replaceAll("|", "\\|")}\``;
const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

function methodTables(): string {
  const timeoutOf = ({ timeoutMs, instant }: Method): string =>
    timeoutMs === 0 || instant ? "none" : `${(timeoutMs ?? PLUGIN_TIMEOUTS_MS.default) / 1000} s`;
  const rowOf = ([name, row]: [string, Method]): string[] => [
    code(`${name}(${paramsOf(row)})`),
    code(typeOf(row.result)),
    row.needs.map(code).join(", "),
    timeoutOf(row),
    row.summary,
  ];
  const head = ["Method", "Result", "Needs", "Timeout", "What it does"];
  return byNamespace(METHODS)
    .map(([name, rows]) => `### ${name}\n\n${table(head, rows.map(rowOf))}`)
    .join("\n\n");
}

function limitsTable(): string {
  const limits = PLUGIN_LIMITS;
  const rate = ({ burst, perSecond, minimum }: typeof limits.logRate | typeof limits.eventRate): string =>
    `${inMiB(burst)} at once, then ${inMiB(perSecond)} a second; a message counts as ${minimum} bytes at least`;
  const ended = "The plugin is ended";
  const rejects = "The call rejects";
  return table(
    ["What", "Limit", "Past it"],
    [
      ["Heap", inMiB(limits.heapBytes), ended],
      ["All memory (Linux)", inMiB(limits.memoryBytes), "Allocation fails"],
      ["Open files", `${limits.openFiles}`, "`EMFILE`"],
      ["Processes of its own", "None", "`EPERM`"],
      ["JSON in one call or result", inMiB(limits.jsonBytes), rejects],
      ["One file or other run of bytes", inMiB(limits.payloadBytes), rejects],
      ["Open calls", `${limits.callsInFlight}, or ${inMiB(limits.bytesInFlight)}`, "Calls wait for their turn"],
      ["Messages left unread", inMiB(limits.backlogBytes), `${ended}. From half of that, it misses events`],
      ["Log and console", rate(limits.logRate), ended],
      ["Events", rate(limits.eventRate), ended],
      ["Subscriptions", `${limits.subscriptions}`, "An error in the log"],
      ["A command's output", `${limits.commandOutputChars} characters`, "The rest is cut"],
      ["What hooks add to a prompt", `${limits.promptChars} characters`, "The change is dropped and reported"],
      ["Commands; tools", `${limits.commands}; ${limits.tools}`, "The plugin fails to start"],
      ["Data folder", inMiB(limits.dataBytes), rejects],
      ["Entries of a listed folder", `${limits.folderEntries}`, rejects],
      ["Servers", `${limits.servers}`, rejects],
      ["Connections", `${limits.connections}`, "New ones are closed"],
      ["Request body or WebSocket message", inMiB(limits.requestBodyBytes), "Status 413, or close code 1009"],
      ["Writes that a client has not taken", inMiB(limits.streamBufferBytes), "That client is cut off"],
      ["Running programs; running chats", `${limits.processes}; ${limits.chats}`, rejects],
      ["A fetched page", inMiB(limits.pageBytes), "The rest is cut"],
      ["Restarts after crashes in a row", `${limits.restarts}`, "The plugin stays off"],
      ["Audit log", inMiB(limits.auditBytes), "A new file starts; the one before is kept"],
    ],
  );
}

export function reference(page: string): string {
  const methods = methodTables();
  const permissions = Object.entries(PERMISSIONS).map(([name, { can }]) => [
    code(name),
    howToDeclare(name as Permission).replace(/^(\S+) in (\S+)$/, "`$1` in `$2`"),
    can,
  ]);
  return fill(page, {
    methods,
    types: ["```ts", ...[...named].map(([name, type]) => `type ${name} = ${type};`), "```"].join("\n"),
    permissions: table(["Permission", "Declared as", "The plugin can"], permissions),
    limits: limitsTable(),
  });
}

/** `hooksSource` is the text of src/protocol/hooks.ts. */
export function definitions(file: string, hooksSource: string): string {
  const namespaces = byNamespace(DIRECT_METHODS).flatMap(([namespace, rows]) => [
    `export interface ${namespace[0]?.toUpperCase()}${namespace.slice(1)}Methods {`,
    ...rows.flatMap(([name, row]) => [
      `  /** ${row.summary} */`,
      `  ${name}(${paramsOf(row)}): Promise<${typeOf(row.result)}>;`,
    ]),
    "}",
  ]);
  methodTables();
  const hooks = Object.entries(HOOK_EVENT_CLASSES).flatMap(([name, event]) =>
    event
      ? [
          `export type ${event} = AgentHookEvents["${name}"];`,
          `export const ${event}: abstract new () => ${event};`,
          `export function ${name}(handler: (event: ${event}) => unknown): () => void;`,
        ]
      : `export function ${name}(handler: () => unknown): () => void;`,
  );
  const lines = [
    ...Object.entries(HOST_CONSTANTS).map(
      ([name, value]) => `export const ${name}: ${value instanceof RegExp ? "RegExp" : JSON.stringify(value)};`,
    ),
    ...[...named].map(([name, type]) => `export type ${name} = ${type};`),
    ...namespaces,
    ...(/^interface InSession[\s\S]*?(?=\n\nexport type AgentHookName)/m.exec(hooksSource)?.[0].split("\n") ?? []),
    ...hooks,
  ];
  return fill(file, { table: lines.map((line) => line && `  ${line}`).join("\n") });
}
