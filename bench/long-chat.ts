import { join } from "node:path";
import { ChatStore } from "../src/chat-log/store.ts";

/** Stores a chat of `count` events, in turns of a prompt, three reads and an answer. Returns the file's path. */
export function storeLongChat(storage: string, id: string, cwd: string, count: number): string {
  const events: any[] = [];
  const add = (body) => events.push({ seq: events.length + 1, time: Date.now(), ...body });
  const usage = { inputTokens: 1_000, outputTokens: 100 };
  const reply = (part) => add({ type: "assistant", model: "test/scripted", parts: [part], usage });
  for (let turn = 1; events.length < count; turn++) {
    add({ type: "turn-start", turn });
    add({ type: "user", text: `Question ${turn} about the code. `.repeat(4) });
    for (let step = 0; step < 3; step++) {
      const callId = `call_${turn}_${step}`;
      reply({ type: "tool-call", id: callId, name: "read", arguments: JSON.stringify({ path: `src/${turn}.ts` }) });
      add({ type: "tool-result", callId, name: "read", ok: true, text: `const line = ${turn};\n`.repeat(40) });
    }
    reply({ type: "text", text: `Answer ${turn}, with its reasons. `.repeat(12) });
    add({ type: "turn-end", reason: "completed" });
  }
  const file = new ChatStore(join(storage, "chats")).fileFor({ id, cwd, createdAt: Date.now() });
  file.create(events);
  return file.path;
}
