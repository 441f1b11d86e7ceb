// What tests and benchmarks show in a view.
import { sendChunk } from "../support/scripted-model.ts";

/** The model's next reply, written by the test piece by piece. */
export function nextStream(model) {
  return new Promise<{ write(text: string): void; think(text: string): void; end(): void }>((resolve) => {
    model.script({
      raw: (response) =>
        resolve({
          write: (content) => sendChunk(response, { content }),
          think: (reasoning_content) => sendChunk(response, { reasoning_content }),
          end() {
            sendChunk(response, {}, "stop");
            response.end("data: [DONE]\n\n");
          },
        }),
    });
  });
}

/** Logs `count` messages, as prompts and their replies. */
export function addMessages(chat, count: number) {
  const release = chat.log.hold();
  for (let turn = 1; turn <= count / 2; turn++) {
    const parts = [{ type: "text", text: `Answer **${turn}**, with \`code\`:\n\n- one\n- two` }];
    chat.record({ type: "turn-start", turn });
    chat.record({ type: "user", text: `Prompt ${turn}` });
    chat.record({ type: "assistant", model: "test/scripted", parts });
    chat.record({ type: "turn-end", reason: "completed" });
  }
  release();
}

/** About 400 characters of what replies are made of. */
export const section = (number: number): string => `## Step ${number}

The loop in \`src/app.ts:${number}\` reads **each line** once and keeps only what it needs, so that memory stays flat however long the input is.

- Open the file and check its *header*.
- Read the rest in pieces.

\`\`\`ts
export function step${number}(lines: string[]): number {
  return lines.filter((line) => line !== "").length;
}
\`\`\`

| Case | Result |
|---|---|
| empty | 0 |

`;

/** A window that no history here fills, so that nothing is summarized. */
export const roomyProvider = ({ url }) => ({
  test: { api: "openai-compatible", baseUrl: url, contextWindow: 10_000_000 },
});
