// The five wire formats: how each streams a reply, and the rules by which its provider rejects a request.
import { frames } from "./support.ts";

export interface Said {
  text?: string;
  /** Signed with `signature`, where the API signs. */
  thought?: string;
  signature?: string;
  /** Arguments are JSON text. */
  calls?: { id: string; name: string; args: string }[];
  /** The reply reached the output limit. */
  limit?: boolean;
}

/** A request's history, in one form for all APIs. */
export type Item =
  | { kind: "user" | "text"; text: string }
  | { kind: "call"; id: string; args: unknown }
  | { kind: "result"; id: string; text: string };

interface Wire {
  route: RegExp;
  stream(said: Said): string;
  items(body): Item[];
  toolNames(body): string[];
  /** Beyond the rules that all share. */
  problems(body): unknown[];
}

const parsed = (text: string) => {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
};
const textIn = (content): string =>
  typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
const roleKind = (role: string) => (role === "user" ? "user" : "text");
const alternates = (turns) => turns.every(({ role }, index) => (role === "user") === (index % 2 === 0));

const anthropic: Wire = {
  route: /\/messages$/,
  stream({ text, thought, signature, calls = [], limit }) {
    const blocks: any[][] = calls.map(({ id, name, args }) => [
      { type: "tool_use", id, name, input: {} },
      { type: "input_json_delta", partial_json: args },
    ]);
    if (text)
      blocks.unshift([
        { type: "text", text: "" },
        { type: "text_delta", text },
      ]);
    if (thought) {
      const deltas = [
        { type: "thinking_delta", thinking: thought },
        { type: "signature_delta", signature },
      ];
      blocks.unshift([{ type: "thinking", thinking: "" }, ...deltas]);
    }
    const usage = { input_tokens: 10, cache_read_input_tokens: 90, cache_creation_input_tokens: 0 };
    const stop_reason = limit ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
    return frames([
      { type: "message_start", message: { id: "msg_1", usage } },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 5 } },
      { type: "message_stop" },
    ]);
  },
  items: ({ messages }) =>
    messages.flatMap(({ role, content }) =>
      content.flatMap((block) => {
        if (block.type === "tool_use") return { kind: "call", id: block.id, args: block.input };
        if (block.type === "tool_result") return { kind: "result", id: block.tool_use_id, text: textIn(block.content) };
        return block.type === "text" ? { kind: roleKind(role), text: block.text } : [];
      }),
    ),
  toolNames: ({ tools = [] }) => tools.map(({ name }) => name),
  problems(body) {
    const blocks = body.messages.flatMap(({ content }) => content);
    return [
      !alternates(body.messages) && "roles must alternate",
      blocks.some(({ type, id }) => type === "tool_use" && !/^[\w-]+$/.test(id)) && "bad tool_use id",
      blocks.some(({ type, signature }) => type === "thinking" && !signature?.startsWith("anthropic")) &&
        "foreign signature",
      body.messages.some(({ content }) => content.at(-1).type === "thinking") && "a message ends in thinking",
      JSON.stringify(body).split('"cache_control"').length > 5 && "more than four cache marks",
      body.thinking?.budget_tokens >= body.max_tokens && "the budget is not below max_tokens",
    ];
  },
};

const openai: Wire = {
  route: /\/responses$/,
  stream({ text, thought, signature, calls = [], limit }) {
    const done = (item) => ({ type: "response.output_item.done", item });
    const summary = [{ type: "summary_text", text: thought }];
    const usage = { input_tokens: 100, output_tokens: 5, input_tokens_details: { cached_tokens: 90 } };
    return frames(
      [
        thought && { type: "response.reasoning_summary_text.delta", delta: thought },
        thought && done({ type: "reasoning", id: "rs_1", summary, encrypted_content: signature }),
        text && { type: "response.output_text.delta", delta: text },
        text && done({ type: "message", id: "msg_1", content: [{ type: "output_text", text }] }),
        ...calls.flatMap(({ id, name, args }) => [
          { type: "response.function_call_arguments.delta", delta: args },
          done({ type: "function_call", id: "fc_1", call_id: id, name, arguments: args }),
        ]),
        limit
          ? { type: "response.incomplete", response: { usage, incomplete_details: { reason: "max_output_tokens" } } }
          : { type: "response.completed", response: { usage } },
      ].filter(Boolean),
    );
  },
  items: ({ input }) =>
    input.flatMap((item) => {
      if (item.type === "function_call") return { kind: "call", id: item.call_id, args: parsed(item.arguments) };
      if (item.type === "function_call_output") return { kind: "result", id: item.call_id, text: item.output };
      return item.role ? { kind: roleKind(item.role), text: textIn(item.content) } : [];
    }),
  toolNames: ({ tools }) => tools.map(({ name }) => name),
  problems: ({ input }) => [
    input.some(({ id }) => id) && "items are not persisted when store is false",
    input.some(({ call_id }) => call_id?.length > 64) && "call_id too long",
    input.some((item) => item.type === "reasoning" && !item.encrypted_content?.startsWith("openai")) &&
      "foreign reasoning",
    input.some(({ type }, at) => type === "reasoning" && input[at + 1]?.role === "user") &&
      "reasoning without its item",
  ],
};

const chatItems = ({ messages }): Item[] =>
  messages.flatMap(({ role, content, tool_calls: calls = [], tool_call_id: id }) => {
    if (role === "system") return [];
    if (role === "tool") return { kind: "result", id, text: content };
    const said = content || calls.length === 0 ? [{ kind: roleKind(role), text: textIn(content ?? "") }] : [];
    const argsOf = ({ arguments: args }) => (typeof args === "string" ? parsed(args) : args);
    return [...said, ...calls.map((call) => ({ kind: "call", id: call.id, args: argsOf(call.function) }))];
  });
const chatToolNames = ({ tools = [] }) => tools.map((tool) => tool.function.name);

const compatible: Wire = {
  route: /\/chat\/completions$/,
  stream({ text, thought, calls = [], limit }) {
    const toolCalls = calls.flatMap(({ id, name, args }, index) => [
      { tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] },
      { tool_calls: [{ index, function: { arguments: args } }] },
    ]);
    const finish_reason = limit ? "length" : calls.length > 0 ? "tool_calls" : "stop";
    return frames([
      ...[{ reasoning_content: thought }, { content: text }, ...toolCalls].map((delta) => ({ choices: [{ delta }] })),
      { choices: [{ delta: {}, finish_reason }] },
      {
        choices: [],
        usage: { prompt_tokens: 100, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 90 } },
      },
      "[DONE]",
    ]);
  },
  items: chatItems,
  toolNames: chatToolNames,
  problems: (body) => [body.tools?.length === 0 && "an empty list of tools"],
};

const gemini: Wire = {
  route: /:streamGenerateContent/,
  stream({ text, thought, signature, calls = [], limit }) {
    const parts: any[] = calls.map(({ name, args }) => ({ functionCall: { name, args: parsed(args) } }));
    // Only the first call of a reply is signed, or its text when it has none.
    const signed = parts[0] ?? { text };
    if (text) parts.unshift(parts.length > 0 ? { text } : signed);
    if (thought || calls.length > 0) signed.thoughtSignature = signature;
    if (thought) parts.unshift({ text: thought, thought: true });
    const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 5, cachedContentTokenCount: 90 };
    return frames([
      ...parts.map((part) => ({ candidates: [{ content: { role: "model", parts: [part] } }] })),
      { candidates: [{ finishReason: limit ? "MAX_TOKENS" : "STOP" }], usageMetadata },
    ]);
  },
  items: ({ contents }) =>
    contents.flatMap(({ role, parts }) =>
      parts.flatMap(({ functionCall: call, functionResponse: result, text, thought }) => {
        if (call) return { kind: "call", id: call.id, args: call.args };
        if (result) return { kind: "result", id: result.id, text: result.response.content };
        return thought || text === undefined ? [] : { kind: roleKind(role), text };
      }),
    ),
  toolNames: ({ tools = [] }) => tools.flatMap((tool) => tool.functionDeclarations.map(({ name }) => name)),
  problems({ contents, tools = [] }) {
    const count = (turn, key: string) => turn?.parts.filter((part) => part[key]).length ?? 0;
    const firstCalls = contents.flatMap(({ parts }) => parts.find((part) => part.functionCall) ?? []);
    const signatures = contents.flatMap(({ parts }) => parts.flatMap((part) => part.thoughtSignature ?? []));
    const schemas = tools.flatMap((tool) => tool.functionDeclarations.map((one) => one.parametersJsonSchema));
    return [
      contents.some((turn, at) => count(turn, "functionCall") !== count(contents[at + 1], "functionResponse")) &&
        "the number of function responses differs from the number of calls",
      contents.some(({ parts }) => parts.length === 0) && "a turn without parts",
      firstCalls.some((part) => !part.thoughtSignature) && "a function call lacks its thought signature",
      signatures.some((signature) => !/^(gemini|skip_thought)/.test(signature)) && "foreign signature",
      schemas.some(({ required = [], properties }) => required.some((name) => !properties[name])) &&
        "undefined property",
    ];
  },
};

const ollama: Wire = {
  route: /\/api\/chat$/,
  stream({ text, thought, calls = [], limit }) {
    const toolCalls = calls.map(({ name, args }) => ({
      tool_calls: [{ function: { name, arguments: parsed(args) } }],
    }));
    const end = { done: true, done_reason: limit ? "length" : "stop", prompt_eval_count: 100, eval_count: 5 };
    return [
      ...[{ thinking: thought }, { content: text }, ...toolCalls].map((message) => ({ message, done: false })),
      end,
    ]
      .map((line) => `${JSON.stringify(line)}\n`)
      .join("");
  },
  items: chatItems,
  toolNames: chatToolNames,
  problems: ({ options, messages }) => [
    !options?.num_ctx && "no num_ctx",
    messages
      .flatMap((message) => message.tool_calls ?? [])
      .some((call) => typeof call.function.arguments === "string") && "arguments must be an object",
  ],
};

export const WIRES = { anthropic, openai, "openai-compatible": compatible, gemini, ollama };
export const APIS = Object.keys(WIRES);

/** Why the provider would reject this request. */
export function problemsOf(api: string, body): string[] {
  const wire: Wire = WIRES[api];
  const items = wire.items(body);
  const problems = wire.problems(body);
  const waiting: string[] = [];
  const ids = new Set<string>();
  items.forEach((item, index) => {
    if (item.kind === "result") problems.push(waiting.shift() !== item.id && "a result without its call");
    else if (waiting.length > 0 && (item.kind === "user" || items[index - 1].kind === "result"))
      problems.push("a call without its result");
    if (item.kind !== "call") problems.push(!item.text.trim() && "empty text");
    if (item.kind !== "call") return;
    problems.push(ids.has(item.id) && "a repeated call id", typeof item.args !== "object" && "arguments are no object");
    ids.add(item.id);
    waiting.push(item.id);
  });
  problems.push(
    waiting.length > 0 && "a call without its result",
    items[0].kind !== "user" && "the first message is not the user's",
    items.at(-1).kind === "text" && "the last message is the model's",
    wire.toolNames(body).some((name) => !/^[A-Za-z_][\w-]{0,63}$/.test(name)) && "bad tool name",
  );
  return problems.filter(Boolean) as string[];
}
