import fc from "fast-check";
import { expect, test } from "vitest";
import { Chat } from "../../../src/chat/chat.ts";
import { ChatLog } from "../../../src/chat-log/log.ts";
import { testApp } from "../../support/fixture.ts";
import { unpairedCalls } from "../../support/requests.ts";

const text = fc.oneof(fc.string({ minLength: 1 }), fc.constant("long 😀 ".repeat(2_000)));
const move = fc.record({
  kind: fc.constantFrom("prompt", "reply", "reply", "result", "result", "end", "note", "compact", "rewind"),
  text,
  number: fc.nat(3),
});

/** Any order of events, also orders that only a crash would leave. */
function logOf(moves) {
  const log = new ChatLog();
  const open: string[] = [];
  for (const { kind, text, number } of moves) {
    const seq = log.lastSeq + 1;
    const earlier = (type) => [...log.backwards()].filter((event) => event.type === type)[number]?.seq;
    if (kind === "prompt") {
      log.append({ type: "turn-start", turn: seq });
      log.append({ type: "user", text });
    } else if (kind === "reply") {
      const calls = Array.from({ length: number }, (_, index) => ({
        type: "tool-call",
        id: `c${seq}_${index}`,
        name: "read",
        arguments: JSON.stringify({ path: text }),
      }));
      open.push(...calls.map(({ id }) => id));
      log.append({ type: "assistant", model: "test/scripted", parts: [{ type: "text", text }, ...calls] });
    } else if (kind === "result" && open.length > 0) {
      log.append({
        type: "tool-result",
        callId: open.splice(number % open.length, 1)[0],
        name: "read",
        ok: true,
        text,
      });
    } else if (kind === "end") log.append({ type: "turn-end", reason: "completed" });
    else if (kind === "note") log.append({ type: "note", kind: "process", text });
    else if (kind === "compact")
      log.append({ type: "compaction", summary: text, keepFromSeq: Math.max(1, seq - number) });
    else if (earlier("user")) log.append({ type: "rewind", toSeq: earlier("user") });
  }
  return log;
}

test("a fork at any point of any log gives a request with every call answered and a short digest", async () => {
  const { app, model, workspace, ports } = await testApp();
  await ports.settings.update("providers", { test: { ...model.settings.providers.test, contextWindow: 10_000_000 } });
  const property = fc.asyncProperty(
    fc.array(move, { maxLength: 25, size: "max" }),
    fc.option(fc.nat()),
    async (moves, point) => {
      const log = logOf(moves);
      const { lastSeq } = log;
      const parent = new Chat(
        app.chats.environment,
        app.workspace,
        { id: "parent", cwd: workspace, createdAt: 0 },
        log,
      );
      const side = app.sideChats.fork(parent, {
        atSeq: point === null || lastSeq === 0 ? undefined : 1 + (point % lastSeq),
      });
      expect((await side.chat.send({ text: "Why?" })).reason).toBe("completed");
      expect(unpairedCalls(model.requests.pop())).toEqual([]);
      for (const { kind, text } of side.chat.events()) {
        if (kind === "digest") expect([text.length <= 6_000, text.isWellFormed()]).toEqual([true, true]);
      }
      expect(log.range(lastSeq + 1).map(({ type }) => type)).toEqual(["usage"]);
      await app.sideChats.close(side.id);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
