/** What is wrong with the tool calls of an OpenAI-style request: each needs one result, in order, right after it. */
export function unpairedCalls({ messages }): string[] {
  const problems: string[] = [];
  let open: string[] = [];
  for (const message of messages) {
    if (message.role === "tool") {
      if (open.shift() !== message.tool_call_id) problems.push(`stray result ${message.tool_call_id}`);
      continue;
    }
    problems.push(...open.map((id) => `no result for ${id}`));
    open = (message.tool_calls ?? []).map(({ id }) => id);
  }
  return [...problems, ...open.map((id) => `no result for ${id}`)];
}

/** A server's refusal, for `raw` in a scripted step. */
export const refusal = (status: number, error: object) => ({
  raw(response) {
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify({ error }));
  },
});
