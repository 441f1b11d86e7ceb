import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A plugin with the commands `echo` and `wait`, and a hook. Returns its folder. */
export function writeEchoPlugin(parent: string, id: string): string {
  const folder = join(parent, id);
  const source = `import { beforeTurn } from "outrigger";
const wait = (ms: unknown) => new Promise<undefined>((resolve) => setTimeout(resolve, Number(ms)));
export const setup = () => ({
  id: "${id}", name: "${id}", version: "1.0.0", status: "ok",
  commands: [
    { name: "echo", summary: "Echo", async run({ argv, output, fs }) { await fs.writeJson("last.json", argv); output.print(argv.join(" ")); } },
    { name: "wait", summary: "Wait", run: ({ argv }) => wait(argv[0]) },
  ],
  init() { beforeTurn(() => {}); },
});`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ name: id, version: "1.0.0" }));
  writeFileSync(join(folder, "index.ts"), source);
  return folder;
}
