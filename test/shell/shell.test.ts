import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { createApp } from "../../src/app/app.ts";
import { writeFiles } from "../support/app.ts";
import { eventsOf } from "../support/fixture.ts";
import { call, lastText } from "../support/scripted-model.ts";
import { ACCESSES, FULL, shellApp, sleeper, WAYS } from "./support.ts";

const AS_WRITTEN: [command: string, result: string | RegExp][] = [
  ["echo out; echo err >&2; echo more; exit 3", "exit 3\nout\nerr\nmore\n"],
  ["echo a > /dev/stderr", "exit 0\na\n"],
  ["echo \"$0 $#\" 'it'\\''s' # a comment", "exit 0\nbash 0 it's\n"],
  ["cat <<'END'\n$HOME `x`\nEND", "exit 0\n$HOME `x`\n"],
  ["shopt -s extglob\necho @(nothing)\necho $LINENO", "exit 0\n@(nothing)\n3\n"],
  ["set -euo pipefail; false; echo no", "exit 1"],
  ["set -x; true", /^exit 0\n\++ true\n$/],
  ["trap 'echo bye' EXIT; echo hi", "exit 0\nhi\nbye\n"],
  ["exec echo replaced", "exit 0\nreplaced\n"],
  ["exit() { echo no; }; false", "exit 1"],
  ["exit 143", "exit 143"],
  ["kill -TERM $$", "signal SIGTERM"],
  ["if then", /^exit 2\n.*syntax error/],
  ["no-such-program", /^exit 127\n.*no-such-program: command not found/],
  ["printf '\\xe2\\x82'; sleep 0.2; printf '\\xac'; echo 日本語", "exit 0\n€日本語\n"],
  ["printf '\\e]0;title\\a\\e[31m10%%\\r100%%\\e[0m\\n'", "exit 0\n100%\n"],
  ["printenv ELECTRON_RUN_AS_NODE", "exit 1"],
  [`wc -c <<END\n${"x".repeat(5_999)}\nEND`, /^exit 0\n *6000\n$/],
  [`wc -c <<END\n${"😀".repeat(50_000)}\nEND`, /^exit 0\n *200001\n$/],
];

describe.each(WAYS)("with $access and pty $pty", ({ access, pty }) => {
  const start = () =>
    shellApp({ settings: { access }, env: { ELECTRON_RUN_AS_NODE: "1", EDITOR: "vim", PAGER: "less" } });

  test("what bash accepts runs as written, and reads as on a screen", async () => {
    const world = await start();
    for (const [command, result] of AS_WRITTEN) {
      const text = await world.shell(command, { pty });
      if (typeof result === "string") expect.soft(text, command.slice(0, 80)).toBe(result);
      else expect.soft(text, command.slice(0, 80)).toMatch(result);
    }
    expect(await world.shell("stty size", { pty })).toMatch(pty ? /^exit 0\n30 120\n$/ : /^exit 1/);
  });

  test("git waits on neither a pager nor an editor", async () => {
    const world = await start();
    writeFiles(world.home, { ".gitconfig": "[user]\nname=t\nemail=t@example.com\n[core]\npager=less\neditor=vim" });
    const commits =
      "for i in $(seq 200); do printf 'commit refs/heads/m\\ncommitter t <t> 1 +0000\\ndata <<E\\nc%s\\nE\\n' $i; done";
    const log = await world.shell(
      `mkdir r; cd r; git init -qb m; ${commits} | git fast-import --quiet; git log --oneline`,
      { pty },
    );
    expect(log).toMatch(/^exit 0\n.* c200\n.* c1\n/s);
    expect(await world.shell("git commit --allow-empty", { pty })).toMatch(/^exit 1\n.*No editor opens here/s);
  });

  test("a child that holds the output does not hold the result, and ends with the command", async () => {
    const world = await start();
    for (const prefix of ["", "setsid "]) {
      const child = sleeper();
      expect(await world.shell(`${prefix}${child.command} & echo ok`, { pty })).toMatch(
        /^exit 0\nok\n\[It left child processes/,
      );
      await expect.poll(child.count).toBe(0);
    }
  });

  test("kill, a timeout and Stop each end the whole tree", async () => {
    const world = await start();
    const child = sleeper();
    const command = `echo started; sh -c '${child.command} & setsid ${child.command} & wait'`;
    const id = await world.start(command, { pty });
    await expect.poll(child.count).toBe(2);
    expect(await world.act("kill", id)).toMatch(/^signal SIGTERM\n/);
    expect(child.count()).toBe(0);

    expect(await world.shell(command, { pty, timeoutSec: 0.5 })).toMatch(/^timeout\n/);
    expect(child.count()).toBe(0);

    world.model.script(call("shell", { command, pty, yieldMs: 50_000 }));
    const turn = world.chat.send({ text: "Go." });
    await expect.poll(child.count).toBe(2);
    await world.chat.stop();
    expect((await turn).reason).toBe("cancelled");
    await expect.poll(child.count).toBe(0);
    expect(eventsOf(world.chat, "queued").filter(({ note }) => note)).toEqual([]);
  });
});

test.each(ACCESSES)("with %s the working directory follows cd, also across a reload", async (access) => {
  const world = await shellApp({ settings: { access }, files: { "a b/c/file": "" } });
  const inner = join(world.workspace, "a b");
  expect(await world.shell("cd 'a b'; false")).toBe(`exit 1\n[The working directory is now ${inner}]`);
  expect(await world.shell("ls", { cwd: "c" })).toBe("exit 0\nfile\n");
  await world.ended(await world.start("cd c"));
  await world.reload();
  expect(await world.shell("pwd")).toBe(`exit 0\n${inner}\n`);
  expect(await world.shell("pwd", {}, world.app.chats.create())).toBe(`exit 0\n${world.workspace}\n`);
  expect(await world.shell("pwd", { cwd: "missing" })).toBe(`The folder ${inner}/missing does not exist.`);

  rmSync(inner, { recursive: true });
  expect(await world.shell("touch made")).toMatch(/is gone\. Nothing was run/);
  expect(await world.shell("ls")).toBe("exit 0");
});

test("a folder made in the sandbox's /tmp can be entered and used by the next command", async () => {
  const world = await shellApp();
  await world.shell("mkdir /tmp/made-inside && cd /tmp/made-inside && touch here");
  expect(await world.shell("ls")).toBe("exit 0\nhere\n");
  expect(await world.shell("ls", { cwd: "/tmp/made-inside" })).toBe("exit 0\nhere\n");
  expect(existsSync("/tmp/made-inside")).toBe(false);
});

test("a command that wants a terminal fails at once, and the model is told about pty", async () => {
  const world = await shellApp();
  expect(await world.shell("cat")).toBe("exit 0");
  expect(await world.shell("read answer < /dev/tty")).toMatch(/^exit 1\n.*pty: true/s);
});

test("bad arguments are refused by name", async () => {
  const world = await shellApp();
  expect(await world.shell(" \n")).toMatch(/command is empty/);
  expect(await world.shell("echo \0")).toMatch(/NUL/);
  expect(await world.shell("true", { env: { "A;B": "1" } })).toMatch(/"A;B" cannot name/);
  expect(await world.shell("true", { timeoutSec: -1 })).toMatch(/timeoutSec/);
  expect(await world.act("poll")).toMatch(/poll needs an id/);
  expect(await world.act("poll", "nothing")).toMatch(/no process nothing/);
  expect(await world.shell(`: ${"x".repeat(600_000)}`)).toMatch(/at most 512 KiB/);
});

test("a flood keeps its head and its end, counts the rest, and leaves a capped log", async () => {
  const world = await shellApp();
  const { text, detail } = await world.callTool("shell", {
    command: "echo START; yes | head -c 100M; echo END",
    yieldMs: 50_000,
  });
  const [, head, cut, tail] = /^exit 0\n(START\n.*)\n\[(\d+) characters cut\]\n(.*END)\n\[To see/s.exec(text) ?? [];
  expect(head.length + Number(cut) + tail.length + 1).toBe(100 * 1024 * 1024 + 10);
  expect(text.length).toBeLessThan(25_000);
  expect(statSync(join(world.storage, "terminals/chats", world.chat.id, `${detail.processId}.log`)).size).toBeLessThan(
    3_001_000,
  );
  expect(await world.act("log", detail.processId, { offset: -2 })).toMatch(/^exit 0\ny\nEND\n/);
  const endless = await world.start("yes", { pty: true });
  await world.until(endless, "y\ny\n");
  expect(await world.act("kill", endless)).toMatch(/^signal SIGTERM/);
});

describe("in the background", () => {
  const gated = "echo early; until [ -e go ]; do sleep 0.02; done; echo late; exit 4";

  test("a slow command yields, and its exit wakes the agent with no model call meanwhile", async () => {
    const world = await shellApp();
    const text = await world.shell(gated, { yieldMs: 10 });
    const id = /^running (\S+)/.exec(text)?.[1];
    expect(await world.app.terminals.describeRunning(world.chat.id)).toContain(`${id}: echo early`);
    expect(world.model.requests).toHaveLength(2);
    writeFiles(world.workspace, { go: "" });
    await expect.poll(() => eventsOf(world.chat, "turn-end")).toHaveLength(2);
    expect(world.model.requests).toHaveLength(3);
    expect(lastText(world.model.requests[2])).toMatch(new RegExp(`${id}.*has ended:\nexit 4\n(early\n)?late`));
    expect(await world.act("poll", id)).toMatch(/^exit 4\n(early\n)?late\n$/);
    expect(await world.app.terminals.describeRunning(world.chat.id)).toBe("");
  });

  test("an exit that the agent saw in a poll is not told again", async () => {
    const world = await shellApp();
    const id = await world.start(gated, { notifyOnExit: true });
    world.chat.live.onUpdate(({ processId }) => processId && writeFiles(world.workspace, { go: "" }));
    expect(await world.ended(id)).toBe("exit 4\nearly\nlate\n");
    await world.shell("true");
    expect(eventsOf(world.chat, "note").filter(({ kind }) => kind === "process")).toEqual([]);
  });

  test("live output shows while it runs, and the user can send it to the background", async () => {
    const world = await shellApp();
    world.chat.live.onUpdate(
      ({ output, processId }) => output === "early\n" && world.app.terminals.sendToBackground(processId),
    );
    expect(await world.shell(gated, { yieldMs: 120_000 })).toMatch(
      /^running \S+\nearly\n\[It goes on in the background/,
    );
  });

  test("the user is told of an exit whose chat cannot be opened", async () => {
    const world = await shellApp();
    await world.shell(gated, { background: true });
    await world.app.dispose();
    writeFiles(world.storage, { [`chats/${world.chat.id}.jsonl`]: "damaged\n" });
    const app = createApp(world.ports);
    onTestFinished(() => app.dispose());
    await app.terminals.list();
    writeFiles(world.workspace, { go: "" });
    await expect.poll(() => world.notifications.join()).toMatch(/missed the end of a command: This chat is damaged/);
  });

  test("a reload keeps the command that a turn was waiting for, and its exit still wakes the chat", async () => {
    const world = await shellApp();
    world.model.script(call("shell", { command: gated, yieldMs: 50_000 }));
    const started = new Promise((resolve) => world.chat.live.onUpdate(({ output }) => output && resolve(output)));
    void world.chat.send({ text: "Go." });
    await started;
    await world.reload();
    writeFiles(world.workspace, { go: "" });
    await world.app.terminals.list();
    await expect.poll(() => lastText(world.model.requests.at(-1))).toMatch(/has ended:\nexit 4\nlate/);
  });
});

describe("in the sandbox", () => {
  test("keys, credentials and the host's socket are out of sight, and a denial is explained", async () => {
    const providers = (world) => ({ ...world.model.settings.providers, own: { api: "openai", apiKeyEnv: "OWN_KEY" } });
    const world = await shellApp({ env: { OPENAI_API_KEY: "key-1", OWN_KEY: "key-2", KEPT: "kept" } });
    await world.ports.settings.update("providers", providers(world));
    writeFiles(world.home, { ".ssh/id": "key-3" });
    const seen = await world.shell("env; cat ~/.ssh/id", { env: { GIVEN: "a b" } });
    expect(seen).toMatch(/KEPT=kept/);
    expect(seen).toMatch(/GIVEN=a b/);
    expect(seen).not.toMatch(/key-\d/);
    expect(await world.shell(`test -e ${world.host().socket}`)).toMatch(/^exit 1\b/);

    expect(await world.shell("touch ~/outside")).toMatch(/^exit 1\n.*access: "danger-full-access"/s);
    const asked = world.answerApprovals("allow");
    expect(await world.shell("touch ~/outside", { ...FULL, env: { A: "b" } })).toBe("exit 0");
    expect(asked.map(({ subject }) => subject)).toEqual(["export A=b\ntouch ~/outside"]);
    expect(readdirSync(world.workspace)).toEqual([]);
  });

  test("where none starts, a command asks first and says why", async () => {
    const world = await shellApp({ files: { "bin/.keep": "" } });
    world.ports.env.PATH = join(world.workspace, "bin");
    const asked = world.answerApprovals("allow");
    expect(await world.shell("echo ran")).toBe("exit 0\nran\n");
    expect(asked[0].reasons.join()).toMatch(/full rights/);
  });
});

describe("the history", () => {
  test("keeps a chat's last 100 commands with their logs, and what still runs", async () => {
    const world = await shellApp({ settings: FULL });
    const server = await world.start("sleep 300");
    world.model.script({ calls: Array.from({ length: 101 }, (_, index) => ["shell", { command: `echo ${index}` }]) });
    await world.chat.send({ text: "Go." });
    await world.shell("mkdir d; touch a b; mv a d/c; rm b; exit 2");
    await world.reload();
    const list = await world.act("list", undefined, { limit: 200 });
    expect(list.match(/^\S+: /gm)).toHaveLength(100);
    expect(list).toMatch(new RegExp(`^${server}: sleep 300\n  running;`));
    expect(list).toMatch(/exit 2; started .* s; in .*my café; created d, a, b; moved a to d\/c; deleted b\n/);
    expect(list).not.toMatch(/: echo 2\n/);
    expect(
      readdirSync(join(world.storage, "terminals/chats", world.chat.id)).filter((name) => name.endsWith(".log")),
    ).toHaveLength(98);
  });

  test("opens version 1", async () => {
    const world = await shellApp();
    const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url));
    writeFiles(join(world.storage, "terminals"), {
      [`chats/${world.chat.id}/commands.json`]: fixture("commands/v1/commands.json"),
      [`chats/${world.chat.id}/k3f9a-1.log`]: fixture("commands/v1/k3f9a-1.log"),
      "history/1790000060000-k3f9a-3.json": fixture("launches/v1/1790000060000-k3f9a-3.json"),
    });
    expect(await world.act("log", "k3f9a-1")).toMatch(/^exit 0\nbuilt\n/);
    expect(await world.act("poll", "k3f9a-2")).toMatch(/while the window was closed/);
    expect(await world.act("list")).toMatch(/moved a\.txt to b\.txt/);
    expect(await world.app.terminals.history()).toMatchObject([{ title: "bash", reason: "orphan" }]);
  });
});
