// SIGKILL at random moments: of a window in mid-turn, of the terminal host and of a plugin.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { bundleProgram } from "../scripts/lib/bundle-program.mjs";
import { startApp } from "../test/support/app.ts";
import { writeEchoPlugin } from "../test/support/echo-plugin.ts";
import { root } from "../test/support/paths.ts";
import { unpairedCalls } from "../test/support/requests.ts";
import { call } from "../test/support/scripted-model.ts";
import { allEnd, descendants, fractions, until } from "./support.ts";

const ROUNDS_PER_CHAT = 10;
const FILLER = "a line that makes the file take a while to write\n".repeat(20_000);
const content = (mark: string) => `<${mark}>\n${FILLER}`;

export async function killWindows(count: number): Promise<string> {
  const program = await bundleProgram("stress/window.ts");
  const world = await startApp({
    files: { "big.txt": content("start"), "ledger.txt": "" },
    settings: { access: "danger-full-access" },
  });
  const { base, model } = world;
  const settings = { ...model.settings, access: "danger-full-access" };
  let midTurn = 0;
  let turnMs = 0;
  try {
    // The first round is not killed before its end: it tells how long a turn takes.
    for (const [round, fraction] of [undefined, ...fractions(count)].entries()) {
      const chatId = `chat-${Math.floor(round / ROUNDS_PER_CHAT)}`;
      const marks = [/<(.*)>/.exec(world.read("big.txt"))![1], ...[1, 2, 3].map((step) => `${round}.${step}`)];
      const steps = marks.slice(1).flatMap((mark, index) => [
        {
          text: "Next, an edit. ".repeat(20),
          calls: [["edit", { path: "big.txt", oldText: `<${marks[index]}>`, newText: `<${mark}>` }]],
        },
        call("shell", { command: `echo ${mark} >> ledger.txt` }),
      ]);
      model.fallback = () => steps.shift() ?? "Done.";
      const child = spawn(process.execPath, [program, JSON.stringify({ base, chatId, settings })], {
        env: { ...process.env, OUTRIGGER_ROOT: root },
        stdio: ["ignore", "pipe", "inherit"],
      });
      const told: string[] = [];
      const lines = createInterface(child.stdout).on("line", (line) => told.push(line));
      const closed = once(child, "close");
      await once(lines, "line", { signal: AbortSignal.timeout(60_000) });
      const started = performance.now();
      const ended = () => told.at(-1)!.endsWith("turn-end");
      if (fraction === undefined) await until("the first turn ends", ended);
      else await Promise.race([sleep(fraction * turnMs), until("the turn ends", () => ended() || child.killed)]);
      if (ended()) turnMs = performance.now() - started;
      else midTurn++;
      child.kill("SIGKILL");
      await closed;

      steps.length = 0;
      await world.reload();
      const chat = await world.app.chats.open(chatId);
      const commandRan = world.read("ledger.txt").split("\n").includes(marks[1]);
      const pending = await world.app.files.review.pending(chat);
      const inReview = pending.some(({ path }) => path.endsWith("ledger.txt"));
      assert.ok(inReview || !commandRan, `Round ${round} lost a command's checkpoint.`);
      await world.app.files.review.keepAll(chat);
      const logged = chat.log.range(1).map(({ seq, type }) => `${seq} ${type}`);
      assert.deepEqual(
        told.filter((line) => !logged.includes(line)),
        [],
        `Round ${round} lost events.`,
      );
      assert.ok(marks.map(content).includes(world.read("big.txt")), `Round ${round} left a half-written file.`);
      assert.deepEqual([chat.running, chat.state.openTurnSeq, chat.state.openCalls], [false, undefined, []]);
      assert.equal((await chat.send({ text: "Are you there?" })).reply, "Done.");
      assert.deepEqual(model.requests.splice(0).flatMap(unpairedCalls), []);
      assert.deepEqual(
        readdirSync(world.workspace),
        ["big.txt", "ledger.txt"],
        `Round ${round} left a temporary file.`,
      );
      const ledger = world.read("ledger.txt").split("\n");
      assert.equal(new Set(ledger).size, ledger.length, `Round ${round} ran a command twice.`);
      await world.app.dispose();
    }
    return `${count} windows killed, ${midTurn} in mid-turn: nothing lost, torn, rerun or left behind.`;
  } finally {
    await world.reload();
    await world.close();
  }
}

export async function killTerminalHosts(count: number): Promise<string> {
  const world = await startApp();
  try {
    for (const [round, fraction] of fractions(count).entries()) {
      assert.match((await world.callTool("shell", { command: "echo alive" })).text, /^exit 0\s+alive/);
      await world.callTool("shell", {
        command: "sleep 300 & sleep 300",
        background: true,
        notifyOnExit: false,
        pty: round % 2 === 0,
      });
      const host = descendants().find(({ command }) => command.includes(" serve ") && command.includes(world.base))!;
      const waiting = world.callTool("shell", {
        command: "yes | head -c 3M; sleep 300",
        yieldMs: 60_000,
        notifyOnExit: false,
        pty: round % 3 === 0,
      });
      await until("both run", async () => (await world.app.terminals.list()).filter(({ end }) => !end).length === 2);
      await sleep(fraction * 200);
      const started = descendants(host.pid);
      process.kill(host.pid, "SIGKILL");
      assert.match((await waiting).text, /terminal host/);
      await allEnd(started);
      assert.deepEqual(
        (await world.app.terminals.list()).filter(({ end }) => !end),
        [],
      );
    }
    return `${count} terminal hosts killed: each call returned, no process outlived its host, the next command ran.`;
  } finally {
    await world.close();
  }
}

export async function killPlugins(count: number): Promise<string> {
  const world = await startApp();
  const { operations, supervisor } = world.app.plugins;
  try {
    for (const id of ["victim", "bystander"])
      await operations.install(writeEchoPlugin(world.base, id), { consent: async () => true });
    for (const [round, fraction] of fractions(count).entries()) {
      await supervisor.restart("victim");
      const { pid } = supervisor.state("victim");
      const started = descendants(pid);
      const waiting = assert.rejects(supervisor.runCommand("victim", "wait", ["20000"]), /victim/);
      const writing = supervisor.runCommand("victim", "echo", ["x".repeat(50_000)]).catch(() => {});
      const turn = world.chat.send({ text: "Go on" });
      await sleep(fraction * 20);
      process.kill(pid, "SIGKILL");
      await Promise.all([waiting, writing, allEnd(started)]);
      assert.equal((await turn).reason, "completed");
      assert.equal((await supervisor.runCommand("bystander", "echo", [`${round}`])).stdout.trim(), `${round}`);
    }
    return `${count} plugins killed: each pending call was rejected, and the turn and the other plugin went on.`;
  } finally {
    await world.close();
  }
}
