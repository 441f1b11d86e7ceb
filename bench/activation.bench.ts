// Activation in the real editor, beside an extension that does nothing. Each sample is a new extension host.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { makeFolders, writeFiles } from "../test/support/app.ts";
import { writeEchoPlugin } from "../test/support/echo-plugin.ts";
import { startEditor } from "../test/support/editor.ts";
import { median, report } from "./support.ts";

const SAMPLES = 5;
const PLUGINS = 20;
// It holds back the end of start-up until the host is quiet, then times the others. The first pays for what the editor
// loads once.
const TIMER = `exports.activate = async () => {
  await new Promise((resolve) => setTimeout(resolve, 5000));
  const times = {};
  for (const id of ["bench.first", "bench.empty", "outrigger.outrigger"]) {
    const extension = require("vscode").extensions.getExtension(id);
    if (extension.isActive) throw new Error(id + " was activated before it could be timed.");
    const start = performance.now();
    await extension.activate();
    times[id] = performance.now() - start;
  }
  return times;
};`;

const { base } = makeFolders();
function extension(name: string, event: string, code = "exports.activate = () => {};") {
  const manifest = {
    name,
    publisher: "bench",
    version: "1.0.0",
    engines: { vscode: "^1.110.0" },
    main: "main.js",
    extensionKind: ["workspace"],
    activationEvents: [event],
  };
  writeFiles(join(base, name), { "package.json": JSON.stringify(manifest), "main.js": code });
  return join(base, name);
}

const extensions = [
  extension("timer", "*", TIMER),
  ...["first", "empty"].map((name) => extension(name, "onStartupFinished")),
];
const editor = await startEditor({ extensions });

async function measure(name: string) {
  const samples: any[] = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    await editor.reload();
    samples.push(await editor.vscode((vscode) => vscode.extensions.getExtension("bench.timer").activate()));
  }
  const of = (id) => median(samples.map((times) => times[id]));
  report(name, {
    ours: of("outrigger.outrigger"),
    baseline: of("bench.empty"),
    against: "an empty extension",
    maxExtra: 50,
  });
}

try {
  await measure("Activation");
  for (let index = 0; index < PLUGINS; index++) {
    await editor.command("outrigger.plugins.install", writeEchoPlugin(base, `echo${index}`), { grant: true });
  }
  await measure(`Activation with ${PLUGINS} plugins`);
} finally {
  await editor.close();
  rmSync(base, { recursive: true });
}
