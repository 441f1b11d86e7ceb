// Reads the offer from the product: its manifest and bundle, a model's request, a running plugin, and the tables that
// the bridge and the plugin host dispatch by.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import * as z from "zod";
import { ROUTES } from "../../src/bridge/routes.ts";
import { METHODS } from "../../src/plugins/protocol/methods.ts";
import { PERMISSIONS } from "../../src/plugins/protocol/permissions.ts";
import { startApp, writeFiles } from "../support/app.ts";
import { root } from "../support/paths.ts";
import { input, names, type Offer, output } from "./offer.ts";

const read = (path: string) => readFileSync(join(root, path), "utf8");
const merged = (offers: Offer[]): Offer => Object.assign({}, ...offers);
const schemaOf = (type: z.ZodType, io: "input" | "output") => z.toJSONSchema(type, { io, unrepresentable: "any" });

function manifest(): Offer {
  const { commands, configuration, keybindings, views, terminal } = JSON.parse(read("package.json")).contributes;
  const ids = (list) => list.map(({ id, command }) => id ?? command);
  const keys = keybindings.flatMap(({ command, key, mac = key }) => [`${key} ${command}`, `(mac) ${mac} ${command}`]);
  return merged([
    names("command", ids(commands)),
    names("keybinding", keys),
    names("view", ids(Object.values(views).flat())),
    names("terminal profile", ids(terminal.profiles)),
    ...Object.entries(configuration.properties).map(([key, schema]) => input(`setting ${key}`, schema)),
  ]);
}

async function extensionExports(): Promise<Offer> {
  const options = { absWorkingDir: root, entryPoints: ["src/extension.ts"], write: false };
  const { metafile } = await build({ ...options, format: "esm", metafile: true });
  return names("extension export", Object.values(metafile.outputs)[0].exports);
}

/** A route names its body's schema before it does anything else, so it is called without a backend. */
async function routes(): Promise<Offer> {
  const offers: Offer[] = [];
  for (const { method, path, status = 200, handle } of ROUTES) {
    const name = `route ${method} ${path.replace(/:\w+/g, ":id")} (${status})`;
    offers.push(input(name, { type: "object" }));
    const body = (schema) => void offers.push(input(name, schemaOf(schema, "input")));
    await Promise.allSettled([(async () => handle({ body } as any))()]);
  }
  return merged(offers);
}

/** Events have no table at run time. Their union types are what the compiler holds the product to. */
function events(): Offer {
  const members = (file: string, union: string) => {
    const declaration = new RegExp(`export type ${union} =.*?(?:\\n\\n|$)`, "s").exec(read(`src/protocol/${file}`));
    return [...(declaration?.[0] ?? "").matchAll(/\btype: "(.+?)"/g)].map(([, type]) => type);
  };
  return merged([
    names("logged event", members("events.ts", "EventBody")),
    names("live update", members("events.ts", "LiveUpdate")),
    names("stream event", members("feed.ts", "Frame")),
  ]);
}

/** Arguments go by position, so they are named by it. */
function pluginMethods(): Offer {
  return merged(
    Object.entries(METHODS).map(([method, { needs, params, result }]) => {
      const name = `plugin method ${method}`;
      const numbered = Object.values(params).map((type, index) => [`argument ${index + 1}`, type]);
      return {
        ...input(name, schemaOf(z.object(Object.fromEntries(numbered)), "input")),
        [name]: { needs },
        ...output(`plugin result ${method}`, schemaOf(result, "output")),
      };
    }),
  );
}

const LISTING_PLUGIN = `
  import * as host from "outrigger";
  import * as client from "wellspring/api/plugin/http-client";
  import * as protocol from "wellspring/api/plugin/http-protocol";
  const members = (object) => Object.entries(object).flatMap(([key, value]) =>
    [key, ...(value?.constructor === Object ? Object.keys(value).map((inner) => key + "." + inner) : [])]);
  export const setup = () => ({ id: "lister", name: "Lister", version: "1.0.0", status: "ok", init(api) {
    api.registerCommand({ name: "list", summary: "List", run: (context) => context.output.print(JSON.stringify({
      api: members(api), "command context": members(context), import: members(host),
      "import from http-client": members(client), "import from http-protocol": members(protocol),
    })) });
  } });`;

/** All that a plugin can name. Hooks are among its imports. */
async function seenByPlugin({ app, base }): Promise<Offer> {
  const folder = join(base, "lister");
  writeFiles(folder, { "package.json": '{"name": "lister", "version": "1.0.0"}', "index.ts": LISTING_PLUGIN });
  await app.plugins.operations.install(folder, { consent: async () => true });
  const { stdout } = await app.plugins.operations.run("lister", "list", []);
  return merged(Object.entries<string[]>(JSON.parse(stdout)).map(([kind, list]) => names(`plugin ${kind}`, list)));
}

async function seenByModel({ chat, model }): Promise<Offer> {
  await chat.send({ text: "Hello" });
  const { tools } = model.requests.at(-1);
  return merged(tools.map(({ function: { name, parameters } }) => input(`tool ${name}`, parameters)));
}

export async function readOffer(): Promise<Offer> {
  const world = await startApp();
  try {
    return merged([
      manifest(),
      await extensionExports(),
      await seenByModel(world),
      await routes(),
      events(),
      names("plugin permission", Object.keys(PERMISSIONS)),
      pluginMethods(),
      await seenByPlugin(world),
    ]);
  } finally {
    await world.close();
  }
}
