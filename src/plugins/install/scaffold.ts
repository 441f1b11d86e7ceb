// "Create Plugin": a small plugin that works as it is.
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { OutriggerError } from "../../base/errors.ts";

/** Narrower than an id, so that it is also a package's name and the start of a tool's. */
export function checkNewName(name: string): string | undefined {
  if (/^[a-z][a-z0-9-]{1,39}$/.test(name)) return undefined;
  return "Use 2 to 40 lowercase letters, digits or -, starting with a letter.";
}

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

function entrySource(id: string): string {
  const title = id.replace(/-+/g, " ").replace(/^./, (first) => first.toUpperCase());
  return `import type { PluginDefinition } from "outrigger";

export function setup(): PluginDefinition {
  return {
    id: "${id}",
    name: "${title.trim()}",
    version: "0.1.0",
    status: "ok",
    init(api) {
      // In the Command Palette as "${title.trim()}: Say Hello".
      api.registerCommand({
        name: "hello",
        summary: "Say Hello",
        usage: "hello [name]",
        run({ argv, output }) {
          output.print(\`Hello, \${argv[0] ?? "world"}!\`);
        },
      });

      // The agent decides from this description when to call the tool.
      api.registerAgentTool({
        name: "${id.replaceAll("-", "_")}_count_lines",
        introduction: {
          content: "Counts the lines of a file in the workspace.",
          params: { path: "The file, relative to the workspace" },
        },
        async call({ path }) {
          const text = await api.workspaceFs.readText(String(path));
          if (text === null) return { success: false, data: { error: \`There is no file \${path}.\` } };
          return { success: true, data: { lines: text.match(/.*\\n|.+/g)?.length ?? 0 } };
        },
      });
    },
  };
}
`;
}

/** Writes `<parent>/<id>` and resolves with it. `typesFile` holds the definitions of the host API. */
export async function scaffoldPlugin(parent: string, id: string, typesFile: string): Promise<string> {
  const problem = checkNewName(id);
  if (problem) throw new OutriggerError("bad-request", `"${id}" cannot name a plugin. ${problem}`);
  const folder = join(parent, id);
  if (existsSync(folder)) throw new OutriggerError("exists", `${folder} is already there. Choose another name.`);
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the format's own placeholder
  const sandbox = { hostApi: ["logger", "fs"], fs: { read: ["${workspace}"] } };
  const compilerOptions = {
    target: "es2023",
    module: "preserve",
    moduleResolution: "bundler",
    strict: true,
    noEmit: true,
    allowImportingTsExtensions: true,
    verbatimModuleSyntax: true,
  };
  const files = {
    "package.json": json({
      name: id,
      version: "0.1.0",
      type: "module",
      main: "index.ts",
      wellspring: { apiVersion: 1, sandbox },
    }),
    "tsconfig.json": json({ compilerOptions }),
    "index.ts": entrySource(id),
    "outrigger.d.ts": await readFile(typesFile),
  };
  await mkdir(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content, { flag: "wx" });
  return folder;
}
