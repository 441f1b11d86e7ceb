import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/app.ts";
import { call } from "../support/scripted-model.ts";
import { ACCESSES, FULL, openShell, openTab, shellApp, sleeper, WAYS } from "./support.ts";

/** Prints `setup`, then shows in hex each thing that it reads up to a `.`. */
const keyReader = (setup: string) => `python3 -c '
import os, tty
tty.setraw(0)
os.write(1, b"${setup}ready\\r\\n")
while True:
    got = b""
    while not got.endswith(b"."): got += os.read(0, 1)
    os.write(1, b"got " + got[:-1].hex().encode() + b";\\r\\n")'`;
const hex = (text: string) => `got ${Buffer.from(text).toString("hex")};`;

describe.each(ACCESSES)("with %s the agent", (access) => {
  test("edits a file in vim by reading the screen", async () => {
    const world = await shellApp({ settings: { access }, files: { "a.txt": "one\ntwo\nthree\n" } });
    const id = await world.start("vim -u NONE -N -i NONE -n a.txt", { pty: true });
    expect(await world.until(id, "three")).toMatch(/\[screen 120x30, cursor at row 1, column 1\]\none\ntwo\nthree\n~/);
    await world.act("send-keys", id, { keys: ["Down", "A"] });
    await world.act("paste", id, { text: " and\na half" });
    await world.until(id, "a half");
    expect(await world.act("screen", id)).toMatch(
      /cursor at row 3, column 7\]\none\ntwo and\na half\nthree\n.*-- INSERT --/s,
    );
    await world.act("send-keys", id, { keys: ["Escape"] });
    await world.act("submit", id, { data: ":wq" });
    expect(await world.ended(id)).toMatch(/^exit 0/);
    expect(world.read("a.txt")).toBe("one\ntwo and\na half\nthree\n");
  });

  test("answers a Python REPL, and Ctrl+C reaches only what runs in it", async () => {
    const world = await shellApp({ settings: { access } });
    const id = await world.start("python3 -q", { pty: true });
    await world.until(id, ">>>");
    await world.act("write", id, { data: "6 * 7" });
    await world.act("submit", id);
    await world.until(id, "42");
    await world.act("submit", id, { data: "import time; print('asl' + 'eep'); time.sleep(300)" });
    expect(await world.until(id, "asleep")).not.toContain("42");
    await world.act("send-keys", id, { keys: ["C-c"] });
    expect(await world.until(id, "KeyboardInterrupt")).toMatch(/^running/);
    await world.act("submit", id, { data: "exit(5)" });
    expect(await world.ended(id)).toMatch(/^exit 5/);
  });

  test("pages through less and leaves it", async () => {
    const world = await shellApp({ settings: { access } });
    const id = await world.start("seq -f 'line %g' 500 | less; echo left", { pty: true });
    expect(await world.until(id, "line 29")).not.toContain("line 30");
    await world.act("send-keys", id, { keys: ["PageDown"] });
    await world.until(id, "line 58");
    await world.act("send-keys", id, { literal: "q" });
    expect(await world.ended(id)).toBe("exit 0\nleft\n");
  });

  test("uses job control in an interactive bash", async () => {
    const world = await shellApp({ settings: { access } });
    const child = sleeper();
    const id = await world.start("PS1='ready> ' bash --norc", { pty: true });
    expect(await world.until(id, "ready>")).not.toContain("job control");
    await world.act("submit", id, { data: child.command });
    await expect.poll(child.count).toBe(1);
    await world.act("send-keys", id, { keys: ["C-z"] });
    await world.until(id, "Stopped");
    expect(await world.act("kill", id)).toMatch(/^signal SIGTERM/);
    expect(child.count()).toBe(0);
  });
});

test.each(WAYS)(
  "with $access and pty $pty a long line arrives whole, and Ctrl+C interrupts",
  async ({ access, pty }) => {
    const world = await shellApp({ settings: { access } });
    const id = await world.start("wc -c", { pty });
    await world.act("write", id, { data: `${"x".repeat(5_999)}\n`, eof: true });
    expect(await world.ended(id)).toMatch(/^exit 0\n(x{5999}\n)? *6000\n$/);
    expect(await world.act("write", id, { data: "more" })).toMatch(/has ended and takes no input/);

    const child = sleeper();
    const sleeping = await world.start(child.command, { pty });
    await expect.poll(child.count).toBe(1);
    await world.act("send-keys", sleeping, { keys: ["C-c"] });
    expect(await world.ended(sleeping)).toMatch(/^(signal SIGINT|exit 130)/);
  },
);

test("keys and paste follow the modes that the program has set", async () => {
  const world = await shellApp();
  for (const [setup, up, pasted] of [
    ["", "\x1b[A", "a\rb"],
    ["\\x1b[?1h\\x1b[?2004h", "\x1bOA", "\x1b[200~a\rb\x1b[201~"],
  ]) {
    const id = await world.start(keyReader(setup), { pty: true });
    await world.until(id, "ready");
    await world.act("send-keys", id, { keys: ["Up", "."] });
    await world.until(id, hex(up));
    await world.act("paste", id, { text: "a\nb" });
    expect(await world.act("send-keys", id, { keys: ["x", "Sideways"] })).toMatch(/"Sideways" is not a key/);
    await world.act("send-keys", id, { hex: ["2e"] });
    await world.until(id, hex(pasted));
  }
});

test.each([false, true])("a cursor query gets exactly one reply, with a tab: %s", async (withTab) => {
  const world = await shellApp();
  const id = await world.start(`until [ -e go ]; do sleep 0.02; done; ${keyReader("\\x1b[6n")}`, { pty: true });
  const tab = withTab && (await openTab(world, id));
  writeFiles(world.workspace, { go: "" });
  await world.until(id, "ready");
  if (tab) await expect.poll(tab.text).toContain("ready");
  await world.act("write", id, { data: "." });
  await world.until(id, hex("\x1b[1;1R"));
});

test("poll gives only what is new, log pages all of it, and clear forgets", async () => {
  const world = await shellApp();
  const id = await world.start("seq 1000; read; echo last");
  await world.until(id, "1000\n");
  expect(await world.act("poll", id)).toBe(`running ${id}`);
  expect(await world.act("poll", id, { until: "1000", waitMs: 10 })).toMatch(/has not appeared/);
  expect(await world.act("clear", id)).toMatch(/still running/);
  await world.act("submit", id);
  expect(await world.ended(id)).toBe("exit 0\nlast\n");
  expect(await world.act("log", id, { offset: 10, limit: 2 })).toBe(
    "exit 0\n11\n12\n[Lines 11-12 of 1001. The next page has offset 12.]",
  );
  expect(await world.act("remove", await world.start("sleep 300"))).toMatch(/stopped and forgotten/);
  await world.act("clear");
  expect(await world.act("list")).toBe("No commands.");
  expect(await world.app.terminals.list()).toEqual([]);
});

test("the agent's keys wait while the user types", async () => {
  const world = await shellApp();
  const id = await world.start('read a; read b; echo "<$a|$b>"', { pty: true });
  const tab = await openTab(world, id);
  tab.link.type("us");
  world.chat.live.onUpdate(({ type }) => type === "progress" && setTimeout(() => tab.link.type("er\r"), 300));
  await world.act("submit", id, { data: "agent" });
  await expect.poll(tab.text).toContain("<user|agent>");
});

test("Stop takes back the keys that still wait for the user", async () => {
  const world = await shellApp();
  const id = await world.start('read a; read b; echo "<$a|$b>"', { pty: true });
  const tab = await openTab(world, id);
  const typing = setInterval(() => tab.link.type("u\x7f"), 100);
  tab.link.type("user");
  world.model.script(call("process", { action: "submit", id, data: "stopped" }));
  const begun = new Promise((resolve) =>
    world.chat.live.onUpdate(({ type }) => type === "progress" && setTimeout(resolve, 200)),
  );
  void world.chat.send({ text: "Go." });
  await begun;
  await world.chat.stop();
  clearInterval(typing);
  tab.link.type("\r");
  await world.act("submit", id, { data: "later" });
  await expect.poll(tab.text).toContain("<user|later>");
});

test.each(ACCESSES)("with %s a password reaches the program, and no log, transcript or model", async (access) => {
  const world = await shellApp({ settings: { access } });
  const id = await world.start('read -sp "Password: " p; echo; echo "length ${#p}, leaked $p"', { pty: true });
  await expect.poll(() => world.app.terminals.find(id).waiting).toBe("password");
  expect(await world.act("poll", id)).toMatch(/waits for a password/);
  const tab = await openTab(world, id);
  for (const key of "hunter2x\x7f!\r") tab.link.type(key);
  expect(await world.ended(id)).toContain("length 8, leaked ********");
  await world.act("screen", id);
  await world.act("log", id);
  const captured = await world.app.terminals.capture(id);
  await world.reload();
  const stored = execFileSync("find", [world.storage, "-type", "f", "-exec", "cat", "{}", "+"], { encoding: "utf8" });
  expect(stored).toContain("leaked ********");
  expect(JSON.stringify([world.model.requests, captured, stored])).not.toContain("hunter");
});

test("a process is its chat's alone, except that a side chat may read it", async () => {
  const world = await shellApp({ settings: { "sideChat.access": "inherit" } });
  const id = await world.start("echo mine; sleep 300");
  const other = world.app.chats.create();
  expect(await world.act("list", undefined, {}, other)).toBe("No commands.");
  for (const action of ["poll", "log", "screen", "submit", "kill", "remove"]) {
    expect(await world.act(action, id, {}, other)).toMatch(/has no process/);
  }

  const side = world.app.sideChats.fork(world.chat).chat;
  expect(await world.act("list", undefined, {}, side)).toContain(id);
  expect(await world.act("poll", id, { until: "mine" }, side)).toContain("mine");
  for (const action of ["submit", "kill", "remove"])
    expect(await world.act(action, id, {}, side)).toMatch(/can only read/);
  const child = sleeper();
  await world.start(child.command, {}, side);
  await expect.poll(child.count).toBe(1);
  await world.app.sideChats.close(side.id);
  await expect.poll(child.count).toBe(0);
  expect(await world.act("poll", id)).toBe(`running ${id}\nmine\n`);
});

test("typing into a process with more access than the chat asks first", async () => {
  const world = await shellApp();
  const asked = world.answerApprovals("allow");
  const id = await world.start("cat", FULL);
  await world.act("write", id, { data: "hello" });
  expect(asked.map(({ subject }) => subject)).toEqual(["cat", "cat\n> hello"]);
});

test("a call that waits shows what the command had printed before it", async () => {
  const world = await shellApp();
  const id = await world.start("echo early; sleep 300");
  await expect.poll(() => world.act("log", id)).toContain("early\n");
  world.model.script(call("process", { action: "poll", id, waitMs: 50_000 }));
  void world.chat.send({ text: "Wait for it" });
  await expect.poll(() => world.chat.live.outputOf(world.chat.state.openCalls[0]?.id) ?? "").toContain("early");
});

test("a tab gets the output of a program that ends while the tab attaches, before it hears of the end", async () => {
  const world = await shellApp();
  const { id } = await openShell(world, { args: ["-c", "sleep 0.1; echo brief"] });
  // Blocks, so that the news of the end waits unread while the tab asks for the screen.
  execFileSync("sleep", ["1"]);
  const tab = await openTab(world, id);
  await expect.poll(() => [tab.text(), tab.info?.end?.code]).toEqual(["brief", 0]);
});
