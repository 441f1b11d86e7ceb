// How often whole tasks ask, with default settings.
import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../network/support.ts";
import { startRegistries, TOOLS } from "./registries.ts";
import { REPOSITORY, repositoryApp } from "./repository.ts";

let registries: Awaited<ReturnType<typeof startRegistries>>;
beforeAll(async () => {
  registries = await startRegistries();
});
afterAll(() => registries.close());

/** `run` makes the calls in one turn. Each question gets a plain "Allow". */
async function task(setUp = ":") {
  const settings = { "sandbox.readable": TOOLS.readable };
  const world = await repositoryApp(setUp, { home: registries.home, env: TOOLS.env, settings });
  const asked = world.answerApprovals("allow");
  return async (...commands: (string | object)[]) => {
    const calls = commands.map((call) => (typeof call === "string" ? { command: call, yieldMs: 120_000 } : call));
    world.model.script(...calls.map((args) => ({ calls: [["shell", args]] })), "Done.");
    await world.chat.send({ text: "Do it." });
    const results = world.chat.events().filter(({ type }) => type === "tool-result");
    expect(results.map(({ text }) => text)).toEqual(calls.map(() => expect.stringMatching(/^(exit 0|running)/)));
    const hostOf = (port: number) => Object.entries(registries.urls).find(([, url]) => url.endsWith(`:${port}`))?.[0];
    return asked.map(({ need }) => (need.kind === "host" ? hostOf(need.port) : need.kind));
  };
}

test("clone, install, test and commit ask for two hosts", async () => {
  const run = await task();
  const commit = "git switch -c work && git add -A && git commit -m lock";
  expect(await run(`git clone ${registries.urls.git} .`, "npm install", "npm test", commit)).toEqual(["git", "npm"]);
});

test("scaffolding a web app, serving it and calling it ask for one host", { timeout: 180_000 }, async () => {
  const [run, port] = [await task(), await freePort()];
  const asked = await run(
    "npm create -y vite@latest . -- --template vanilla --no-interactive",
    "npm install --save-dev vite@latest",
    { command: `npm run dev -- --port ${port}`, background: true, notifyOnExit: false },
    `until curl -sf localhost:${port}/src/main.js; do sleep 0.1; done`,
  );
  expect(asked).toEqual(["npm"]);
});

test("a venv and pytest ask for one host", { timeout: 180_000 }, async () => {
  const run = await task("echo 'def test_it(): import tiny' > test_it.py");
  const venv = "python3 -m venv --system-site-packages .venv";
  expect(await run(venv, ".venv/bin/pip install tiny", ".venv/bin/python -m pytest")).toEqual(["pip"]);
});

test("a rebase and husky ask for one host and the hooks", async () => {
  const run =
    await task(`mkdir .vscode; echo '{}' > .vscode/settings.json; echo '{"scripts": {"test": "true"}}' > package.json
    ${REPOSITORY}; git branch work; echo '{"editor.tabSize": 2}' > .vscode/settings.json; git commit -qam tabs
    git switch -q work; git commit -q --allow-empty -m work`);
  const steps = [
    "git rebase main",
    "npm install --save-dev husky",
    "npx husky init",
    "npm install",
    "git commit -am husky",
  ];
  expect(await run(...steps)).toEqual(["npm", "held"]);
});
