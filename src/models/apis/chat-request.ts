// The request body of OpenAI's Chat Completions, as compatible servers take it.
import type { Message, ReplyPart, ToolSpec } from "../../protocol/messages.ts";
import { type Attempt, byIdentity } from "../adapter.ts";
import { withImagesAfterResults } from "../history.ts";

export function joinText(parts: readonly ReplyPart[], type: "text" | "reasoning"): string {
  return parts.map((part) => (part.type === type ? part.text : "")).join("");
}

export const functionTool = ({ name, description, parameters }: ToolSpec): object => ({
  type: "function",
  function: { name, description, parameters },
});

function wireMessage(message: Message, refused: ReadonlySet<string>): object {
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.text };
  if (message.role === "user") {
    const images = message.images?.map(({ mediaType, data }) => ({
      type: "image_url",
      image_url: { url: `data:${mediaType};base64,${data}` },
    }));
    return { role: "user", content: images ? [{ type: "text", text: message.text }, ...images] : message.text };
  }
  const { parts } = message;
  const calls = parts
    .filter((part) => part.type === "tool-call")
    .map(({ id, name, arguments: args, metadata }) => ({
      id,
      type: "function",
      function: { name, arguments: args },
      extra_content: metadata?.chat?.extra_content,
    }));
  const details = parts.find((part) => part.type === "reasoning")?.metadata?.chat?.reasoning_details;
  return {
    role: "assistant",
    content: joinText(parts, "text") || null,
    // Models that think between tool calls need their earlier thoughts back.
    reasoning_content:
      details || refused.has("reasoning_content") ? undefined : joinText(parts, "reasoning") || undefined,
    reasoning_details: refused.has("reasoning_details") ? undefined : details,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

const EFFORTS = { default: undefined, off: "none", low: "low", medium: "medium", high: "high", max: "high" };

/** Each message and tool is serialized once, so a step costs little more than a copy of the bytes. */
export function createChatBody(model: string): (attempt: Attempt) => string {
  let refused: ReadonlySet<string> = new Set();
  const messageJson = byIdentity((message: Message) => JSON.stringify(wireMessage(message, refused)));
  const toolJson = byIdentity((tool: ToolSpec) => JSON.stringify(functionTool(tool)));
  return (attempt) => {
    refused = attempt.refusedFields;
    const optional = {
      stream_options: { include_usage: true },
      prompt_cache_key: attempt.cacheKey,
      // Gateways cache for Claude only when asked to.
      cache_control: model.includes("claude") ? { type: "ephemeral" } : undefined,
    };
    const options = JSON.stringify({
      model,
      stream: true,
      reasoning_effort: EFFORTS[attempt.reasoning],
      ...Object.fromEntries(Object.entries(optional).filter(([field]) => !refused.has(field))),
    });
    const messages = withImagesAfterResults(attempt.messages).map(messageJson);
    if (attempt.system) messages.unshift(JSON.stringify({ role: "system", content: attempt.system }));
    const tools = attempt.tools.length > 0 ? `,"tools":[${attempt.tools.map(toolJson).join()}]` : "";
    return `${options.slice(0, -1)}${tools},"messages":[${messages.join()}]}`;
  };
}
