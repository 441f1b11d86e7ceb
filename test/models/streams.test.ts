import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { eventsOf, testApp } from "../support/fixture.ts";
import { MODELS, strictApp } from "./strict-providers.ts";
import { json } from "./support.ts";
import { APIS } from "./wire.ts";

const write = (path: string, content = "half and the rest"): [string, unknown] => ["write", { path, content }];
const notices = (chat): string[] => eventsOf(chat, "notice").map(({ text }) => text);
const results = ({ items }) => items.filter(({ kind }) => kind === "result");
/** Writing here needs an approval, which holds the turn. */
const GUARDED = ".vscode/tasks.json";

describe.each(APIS)("the %s API", (api) => {
  it("runs a reply's calls, and counts its tokens", async () => {
    const { chat, strict, read } = await strictApp(api);
    strict.script({ thought: "Hm.", text: "Writing.", calls: [write("a", "€ 日本語"), write("b")] }, { text: "Both." });
    const { reply, usage } = await chat.send({ text: "Go" });
    expect([reply, read("a"), read("b")]).toEqual(["Both.", "€ 日本語", "half and the rest"]);
    expect(eventsOf(chat, "assistant")[0].parts[0]).toMatchObject({ type: "reasoning", text: "Hm." });
    expect(usage).toMatchObject({
      inputTokens: 200,
      outputTokens: 10,
      ...(api !== "ollama" && { cacheReadTokens: 180 }),
    });
  });

  it.each([
    ["its end", {}, /cut off.*Trying again/],
    ["silence", { hang: true }, /timed out.*Trying again/],
  ])("writes nothing from a stream that is cut by %s, and visibly tries again", async (_, how, notice) => {
    const { chat, strict, workspace, ports } = await strictApp(api, {
      settings: { modelTimeoutSec: "hang" in how ? 0.5 : 600 },
    });
    strict.script({ calls: [write("whole", "x"), write("a")], cutAfter: "hal", ...how });
    chat.onEvent(({ type }) => {
      if (type !== "notice") return;
      // On a busy machine the short timeout could also end the second try, or come before the first has arrived.
      strict.forget();
      void ports.settings.update("modelTimeoutSec", 600);
    });
    expect((await chat.send({ text: "Go" })).error).toBeUndefined();
    expect(readdirSync(workspace)).toEqual([]);
    expect(notices(chat)).toEqual([expect.stringMatching(notice)]);
  });

  it("runs no call of a reply that reached the output limit", async () => {
    const { chat, strict, workspace } = await strictApp(api);
    strict.script({ thought: "Hm.", calls: [write("a")], limit: true });
    expect((await chat.send({ text: "Go" })).reply).toBe("Done.");
    expect(readdirSync(workspace)).toEqual([]);
    expect(notices(chat)).toEqual([expect.stringContaining("cut off at the output limit")]);
  });

  it("marks text that keeps being cut as incomplete, and goes on from it", async () => {
    const { chat, strict } = await strictApp(api);
    const cut = { text: "The answer is", calls: [write("a")], cutAfter: "hal" };
    strict.script(cut, cut, cut);
    expect((await chat.send({ text: "Go" })).error.code).toBe("cut-off");
    expect(eventsOf(chat, "assistant")).toMatchObject([{ incomplete: true, parts: [{ text: "The answer is" }] }]);
    expect((await chat.send({ text: "go on" })).reply).toBe("Done.");
  });

  it("gives each of three calls one result after a stop in the second, and reruns none", async () => {
    const { chat, strict, workspace } = await strictApp(api);
    strict.script({ thought: "Hm.", calls: [write("a"), write(GUARDED), write("c")] });
    chat.onEvent(({ type }) => type === "approval" && chat.stop());
    expect((await chat.send({ text: "Go" })).reason).toBe("cancelled");
    expect((await chat.send({ text: "go on" })).reply).toBe("Done.");
    expect(results(strict.requests.at(-1)).map(({ text }) => text.startsWith("Created"))).toEqual([true, false, false]);
    expect(readdirSync(workspace)).toEqual(["a"]);
  });

  it("does the same after the host died in the second", async () => {
    const { chat, strict, storage, workspace } = await strictApp(api);
    strict.script({ calls: [write("a"), write(GUARDED), write("c")] });
    void chat.send({ text: "Go" });
    await expect.poll(() => eventsOf(chat, "approval")).toHaveLength(1);
    const next = await testApp({ settings: { providers: strict.providers, model: MODELS[api] } });
    cpSync(join(storage, "chats"), join(next.storage, "chats"), {
      recursive: true,
      filter: (path) => !/lock/.test(path),
    });
    const reopened = await next.app.chats.open(chat.id);
    expect((await reopened.send({ text: "go on" })).reply).toBe("Done.");
    expect(results(strict.requests.at(-1))).toHaveLength(3);
    expect(existsSync(join(workspace, "c"))).toBe(false);
  });

  it("shows the wait that a 429 asks for, and can be stopped in it", async () => {
    const { chat, strict } = await strictApp(api);
    strict.script(json(429, { error: { message: "Slow down" } }, { "retry-after": "100" }));
    const turn = chat.send({ text: "Go" });
    await expect.poll(() => notices(chat)).toEqual([expect.stringMatching(/Slow down.*again in 100 s \(2 of 6\)/)]);
    await chat.stop();
    expect([(await turn).reason, strict.requests.length]).toEqual(["cancelled", 1]);
  });

  it.each([
    ["a wait of a day", 429, { message: "Come back tomorrow" }, "86400", "rate-limit", 1],
    ["a used-up quota", 429, { message: "No more credit", code: "insufficient_quota" }, "0", "quota", 1],
    ["a wrong key", 401, { message: "Who are you" }, "0", "auth", 1],
    ["a limit that lasts", 429, { message: "Still too fast" }, "0", "rate-limit", 6],
    ["a server that stays overloaded", 529, { message: "Overloaded" }, "0", "provider", 5],
  ])("stops with the provider's words on %s", async (_, status, error, after, code, attempts) => {
    const { chat, strict } = await strictApp(api);
    strict.rule = () => json(status, { error }, { "retry-after": after });
    expect((await chat.send({ text: "Go" })).error).toEqual({ code, message: expect.stringContaining(error.message) });
    expect(strict.requests).toHaveLength(attempts);
  });

  it("recovers when 20k tokens of history meet a limit of 8k that summaries have too", async () => {
    const files = Object.fromEntries(
      [0, 1, 2, 3, 4].map((n) => [`f${n}`, `line of file ${n} `.repeat(5).concat("\n").repeat(200)]),
    );
    const { chat, strict } = await strictApp(api, { files });
    for (const path of Object.keys(files)) {
      strict.script({ thought: "Hm.", calls: [["read", { path }]] }, { text: "Read." });
      await chat.send({ text: `Read ${path}` });
    }
    const tokens = (body) => JSON.stringify(body).length / 4;
    expect(tokens(strict.requests.at(-1).body)).toBeGreaterThan(20_000);
    strict.rule = (body) =>
      tokens(body) > 8_000 ? json(400, { error: { message: "prompt is too long" } }) : undefined;
    expect(await chat.send({ text: "What now?" })).toMatchObject({ reason: "completed", reply: "Done." });
    expect(strict.requests.at(-1).items.at(-1).text).toContain("What now?");
  });
});

it.each(["anthropic", "openai", "openai-compatible"])(
  "repairs no JSON when %s reports a normal end after half a call",
  async (api) => {
    const { chat, strict, workspace } = await strictApp(api);
    const half: [string, unknown] = ["write", '{"path":"a","content":"hal'];
    strict.script({ calls: [half] }, { calls: [write("whole"), half] });
    expect((await chat.send({ text: "Go" })).reply).toBe("Done.");
    expect(readdirSync(workspace)).toEqual([]);
    expect(eventsOf(chat, "tool-result")).toMatchObject([{ ok: false, text: expect.stringContaining("JSON") }]);
    expect(notices(chat)).toEqual([expect.stringContaining("cut off")]);
  },
);
