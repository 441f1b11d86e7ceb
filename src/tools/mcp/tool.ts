import * as z from "zod";
import { head } from "../../base/text.ts";
import type { ToolResult } from "../../protocol/events.ts";
import type { Image } from "../../protocol/messages.ts";
import { validate } from "../../protocol/validate.ts";
import type { Tool, ToolContext } from "../tool.ts";
import type { CallToolResult, RemoteTool } from "./connection.ts";

const MAX_DESCRIPTION_CHARS = 4000;
/** Images are stored in the chat's log and sent with every later request. */
const MAX_IMAGES = 8;
const MAX_IMAGE_LENGTH = 5 * 1024 * 1024;

const toolArguments = z.record(z.string(), z.unknown());

function resultOf({ content, structuredContent, isError }: CallToolResult): ToolResult {
  const images: Image[] = [];
  const lines = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return `[Resource ${part.name}: ${part.uri}]`;
    if (part.type === "resource") {
      const { resource } = part;
      return "text" in resource ? `[Resource ${resource.uri}]\n${resource.text}` : `[Binary resource ${resource.uri}]`;
    }
    if (part.type === "audio" || images.length >= MAX_IMAGES || part.data.length > MAX_IMAGE_LENGTH) {
      return `[Left out: ${part.mimeType}]`;
    }
    return `[Image ${images.push({ mediaType: part.mimeType, data: part.data })}]`;
  });
  if (structuredContent && !content.some(({ type }) => type === "text")) lines.push(JSON.stringify(structuredContent));
  return { ok: !isError, text: lines.join("\n") || "[No output.]", images: images.length > 0 ? images : undefined };
}

export function mcpTool(
  server: string,
  remote: RemoteTool,
  call: (args: Record<string, unknown>, context: ToolContext) => Promise<CallToolResult>,
): Tool {
  const name = `mcp__${server}__${remote.name}`;
  const readOnly = remote.annotations?.readOnlyHint === true;
  return {
    name,
    description: head(remote.description ?? remote.title ?? remote.name, MAX_DESCRIPTION_CHARS),
    parameters: remote.inputSchema,
    parallel: readOnly,
    prepare(given, context) {
      const args = validate(toolArguments, given, `Wrong arguments for ${name}`, "bad-arguments");
      return {
        need: { kind: "external", name, arguments: JSON.stringify(args), readOnly, confined: false },
        run: async () => resultOf(await call(args, context)),
      };
    },
  };
}
