// Our time per step with a model that answers at once, beside pi's on the same script. Each agent runs in a process
// of its own, stores its chat on disk, and is timed by the model server: from the end of a reply to the next request.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { WIRES } from "../test/models/wire.ts";
import { cleanEnv, makeFolders, startApp, writeFiles } from "../test/support/app.ts";
import { compare, installPeer, report } from "./support.ts";

const PI_APIS = { "openai-compatible": "openai-completions", anthropic: "anthropic-messages" };
const CONTEXT_WINDOW = 10_000_000;
const RUNS = 3;
const FILES = 20;
const SOURCE = Array.from({ length: 100 }, (_, line) => `export const value${line} = compute(${line});\n`).join("");

type Agent = "ours" | "pi";
type Call = (step: number, agent: Agent) => [name: string, args: unknown];

const fileAt = (step: number): string => `src/file${step % FILES}.ts`;
const read: Call = (step) => ["read", { path: fileAt(step) }];
const edit: Call = (step, agent) => {
  const line = Math.floor(step / FILES);
  const change = { oldText: `compute(${line});`, newText: `changed(${step});` };
  return ["edit", { path: fileAt(step), ...(agent === "pi" ? { edits: [change] } : change) }];
};
const write: Call = (step) => ["write", { path: `src/new${step}.ts`, content: `// ${step}\n${SOURCE}` }];
const command: Call = (step, agent) => [agent === "pi" ? "bash" : "shell", { command: `echo ran ${step}` }];
const mixed: Call = (step, agent) => [read, edit, read, write, command][step % 5](step, agent);

/** Runs the script, and gives the mean time of a step. The first is left out, since it loads code. */
async function timePerStep(agent: Agent, api: string, call: Call, steps: number): Promise<number> {
  const gaps: number[] = [];
  let repliedAt = 0;
  const server = createServer(async (request, response) => {
    await once(request.resume(), "end");
    const step = gaps.push(performance.now() - repliedAt) - 1;
    const [name, args] = call(step, agent);
    const calls = step < steps ? [{ id: `call_${step}`, name, args: JSON.stringify(args) }] : [];
    // pi's parser wants each event named.
    const events = WIRES[api]
      .stream({ text: "Next step.", calls })
      .replace(/^data: \{"type":"(\w+)"/gm, "event: $1\n$&");
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events);
    repliedAt = performance.now();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const folders = makeFolders();
  writeFiles(folders.workspace, Object.fromEntries(Array.from({ length: FILES }, (_, at) => [fileAt(at), SOURCE])));
  try {
    await (agent === "pi" ? runPi : runOurs)(folders, api, `http://127.0.0.1:${server.address().port}`);
  } finally {
    server.closeAllConnections();
    server.close();
    rmSync(folders.base, { recursive: true, force: true, maxRetries: 5 });
  }
  if (gaps.length !== steps + 1) throw new Error(`${agent} made ${gaps.length} requests for ${steps} steps.`);
  return gaps.slice(2).reduce((sum, gap) => sum + gap) / (steps - 1);
}

async function runOurs({ base }, api: string, url: string): Promise<void> {
  const child = spawn(process.execPath, [process.argv[1], base, api, url], { stdio: "inherit" });
  if ((await once(child, "exit"))[0] !== 0) throw new Error("Our agent failed.");
}

async function beOurAgent(base: string, api: string, baseUrl: string): Promise<void> {
  const providers = { bench: { api, baseUrl, contextWindow: CONTEXT_WINDOW } };
  // pi has no sandbox, so ours runs without one too.
  const { chat, close } = await startApp({
    base,
    settings: { providers, model: "bench/m", access: "danger-full-access" },
  });
  const { error } = await chat.send({ text: "Go." });
  const failed = error ?? chat.events().find((event) => event.type === "tool-result" && !event.ok);
  await close();
  if (failed) throw new Error(JSON.stringify(failed));
}

function installPi(): string {
  const folder = installPeer("@mariozechner/pi-coding-agent", "0.73.1");
  return join(folder, JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).bin.pi);
}

async function runPi({ home, workspace }, api: string, baseUrl: string): Promise<void> {
  const bench = { baseUrl, api: PI_APIS[api], apiKey: "none", models: [{ id: "m", contextWindow: CONTEXT_WINDOW }] };
  writeFiles(home, { ".pi/agent/models.json": JSON.stringify({ providers: { bench } }) });
  const child = spawn(process.execPath, [installPi(), "--mode", "rpc", "--provider", "bench", "--model", "m"], {
    cwd: workspace,
    env: { ...cleanEnv(home), PI_OFFLINE: "1", PI_TELEMETRY: "0" },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  child.stdin.write(`${JSON.stringify({ type: "prompt", message: "Go." })}\n`);
  try {
    for await (const line of createInterface(child.stdout)) {
      if (line.includes('"isError":true')) throw new Error(`A call of pi's failed: ${line.slice(0, 500)}`);
      if (line.startsWith('{"type":"agent_end"')) break;
    }
  } finally {
    child.kill();
    await exited;
  }
}

const CASES: [string, string, Call, number][] = [
  ["100 mixed steps", "openai-compatible", mixed, 100],
  ["100 mixed steps, Anthropic's API", "anthropic", mixed, 100],
  ["500 mixed steps", "openai-compatible", mixed, 500],
  ["500 mixed steps, Anthropic's API", "anthropic", mixed, 500],
];

const [base, givenApi, url] = process.argv.slice(2);
if (base) await beOurAgent(base, givenApi, url);
else {
  for (const [name, api, call, steps] of CASES) {
    const time = (agent: Agent) => () => timePerStep(agent, api, call, steps);
    report(`Time per step, ${name}`, {
      ...(await compare(RUNS, time("ours"), time("pi"))),
      against: "pi",
      maxRatio: 1,
    });
  }
}
