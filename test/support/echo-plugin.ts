import { join } from "node:path";
import { writeFiles } from "./app.ts";

/** A plugin with the commands `echo` and `wait`, and a hook. Returns its folder. */
export function writeEchoPlugin(parent: string, id: string): string {
  const folder = join(parent, id);
  writeFiles(folder, {
    "package.json": JSON.stringify({ name: id, version: "1.0.0" }),
    "index.ts": `import { beforeTurn } from "outrigger";
const wait = (ms: unknown) => new Promise<undefined>((resolve) => setTimeout(resolve, Number(ms)));
export const setup = () => ({
  id: "${id}", name: "${id}", version: "1.0.0", status: "ok",
  commands: [
    { name: "echo", summary: "Echo", async run({ argv, output, fs }) { await fs.writeJson("last.json", argv); output.print(argv.join(" ")); } },
    { name: "wait", summary: "Wait", run: ({ argv }) => wait(argv[0]) },
  ],
  init() { beforeTurn(() => {}); },
});`,
  });
  return folder;
}
