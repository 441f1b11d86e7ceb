import { describe, expect, test } from "vitest";
import { feedOf } from "../../../src/bridge/chat-feed.ts";
import { rewind } from "../../../src/chat/rewind.ts";
import { MODELS, strictApp } from "../../models/strict-providers.ts";
import { APIS } from "../../models/wire.ts";
import { eventsOf, heldStep, testApp } from "../../support/fixture.ts";
import { refusal } from "../../support/requests.ts";
import { call } from "../../support/scripted-model.ts";

const files = Object.fromEntries(
  Array.from({ length: 12 }, (_, at) => [`${at}.txt`, `${"licence\n".repeat(100)}secret-${at}-end\n`]),
);
const read = (path: string): [string, unknown] => ["read", { path }];
const secretsIn = (request) => new Set(JSON.stringify(request.body).match(/secret-\d+-end/g)).size;

/** The parent has read twelve files in its first turn. Of its next step, one call has returned and one waits. */
async function midTurn(api: string) {
  const world = await strictApp(api, { files, settings: { reasoning: "high" } });
  world.strict.script(...Object.keys(files).map((path) => ({ thought: "Hm.", calls: [read(path)] })), {
    thought: "Unfinished thought.",
    calls: [read("0.txt"), ["ask_user", { question: "Which port?" }]],
  });
  void world.chat.send({ text: "Read them all" });
  await expect.poll(() => world.chat.state.questions.length).toBe(1);
  const ask = async (chat) => {
    expect((await chat.send({ text: "Why?" })).reply).toBe("Done.");
    return world.strict.requests.at(-1);
  };
  return Object.assign(world, { ask });
}

/** A request as its settings and its blocks, without the cache marks, which move from request to request. */
function partsOf({ body }) {
  const { messages, input, contents, ...settings } = JSON.parse(
    JSON.stringify(body, (key, value) => (key === "cache_control" ? undefined : value)),
  );
  const blocks = (messages ?? input ?? contents).flatMap((turn) => {
    const inner = turn.parts ?? turn.content;
    return Array.isArray(inner) ? inner.map((block) => [turn.role, block]) : [turn];
  });
  return { settings: JSON.stringify(settings), blocks: blocks.map((block) => JSON.stringify(block)) };
}

describe.each(APIS)("a fork in the middle of a turn on %s", (api) => {
  test("repeats the parent's last request byte for byte, and gets a digest of the open step only", async () => {
    const { app, chat, strict, ask } = await midTurn(api);
    const parent = partsOf(strict.requests.at(-1));
    const side = app.sideChats.fork(chat).chat;
    const request = await ask(side);
    const fork = partsOf(request);
    expect(secretsIn(request)).toBe(12);
    expect(fork.settings).toBe(parent.settings);
    expect(fork.blocks.slice(0, parent.blocks.length)).toEqual(parent.blocks);
    const added = fork.blocks.slice(parent.blocks.length).join();
    expect(added).toMatch(/Do not continue it.*0\.txt.*waits for the user to answer: Which port\?.*Why\?/s);
    expect(added).not.toMatch(/11\.txt|Read them all|Unfinished thought|signature|Interrupted/);
  });

  test("is valid for every other provider, also when it goes on to call tools", async () => {
    const { app, chat, strict, ask } = await midTurn(api);
    for (const other of APIS) {
      strict.script({ thought: "Hm.", calls: [read("1.txt")] });
      expect(secretsIn(await ask(app.sideChats.fork(chat, { model: MODELS[other] }).chat))).toBe(12);
    }
  });
});

test("Anthropic is asked to cache the place where a mid-turn fork left its parent", async () => {
  const { app, chat, ask } = await midTurn("anthropic");
  const { content } = (await ask(app.sideChats.fork(chat).chat)).body.messages.at(-3);
  expect(content).toMatchObject([{ type: "tool_result", cache_control: {} }]);
});

test("a mid-turn fork can be rewound, reopened, reloaded, promoted and forked again", async () => {
  const world = await midTurn("anthropic");
  const knowsAll = async (chat) => {
    const request = await world.ask(chat);
    expect(secretsIn(request)).toBe(12);
    expect(JSON.stringify(request.body)).toContain("Do not continue it");
    expect(chat.state).toMatchObject({ openTurnSeq: undefined, openCalls: [], questions: [] });
    expect(eventsOf(chat, "turn-end").filter(({ error }) => error)).toEqual([]);
  };
  const { id, chat } = world.app.sideChats.fork(world.chat);
  await chat.send({ text: "A slip" });
  await rewind(world.app.files.review, chat, { seq: eventsOf(chat, "user")[0].seq });
  await knowsAll(chat);
  expect(JSON.stringify(world.strict.requests.at(-1).body)).not.toContain("A slip");
  await world.app.sideChats.close(id);
  const reopened = await world.app.sideChats.reopen();
  await knowsAll(reopened.chat);
  world.app.sideChats.keepScratchCopy(reopened);
  const unasked = await world.app.sideChats.promote(world.app.sideChats.fork(world.chat).id);
  await world.reload();
  await knowsAll((await world.app.sideChats.get(id)).chat);
  await world.app.sideChats.promote(id);
  await world.reload();
  for (const promoted of [await world.app.chats.open(id), await world.app.chats.open(unasked.id)]) {
    const again = world.app.sideChats.fork(promoted).chat;
    expect(eventsOf(again, "note").map(({ kind }) => kind)).toEqual(["boundary"]);
    await knowsAll(again);
    await knowsAll(promoted);
  }
});

test("a fork counts a prompt and its retries as one turn, and the turn in progress apart", async () => {
  const { app, chat, model } = await testApp({ files });
  const inherited = () => feedOf(app, app.sideChats.fork(chat).chat).status().side;
  model.script(refusal(400, { message: "No." }), refusal(400, { message: "No." }));
  await chat.send({ text: "One" });
  await chat.turns.resume();
  await chat.turns.resume();
  expect(inherited()).toMatchObject({ inheritedTurns: 1, inheritedDigest: false });
  const held = heldStep();
  model.script(call(...read("0.txt")), held.step);
  void chat.send({ text: "Two" });
  await held.arrived;
  expect(inherited()).toMatchObject({ inheritedTurns: 1, inheritedDigest: true });
});

test("a side chat says where a finding waits, and when it has arrived", async () => {
  const { app, chat, model } = await testApp();
  const held = heldStep();
  model.script(held.step);
  const turn = chat.send({ text: "Mend it" });
  await held.arrived;
  const side = app.sideChats.fork(chat);
  const notices = () => eventsOf(side.chat, "notice").map(({ text }) => text);
  side.sendBack("Late");
  held.release("The last reply.");
  await turn;
  expect(notices()).toEqual([expect.stringMatching(/waits in the chat “Mend it”.*turn ends first, your next prompt/)]);
  await chat.send({ text: "Go on" });
  expect(notices().slice(1)).toEqual(["The finding has reached the agent of the chat “Mend it”."]);
});
