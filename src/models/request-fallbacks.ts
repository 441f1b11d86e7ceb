// Servers do not say in advance what they take. When one rejects a part of a request that we can do without, the part
// is left out from then on and the request is sent again.
import type { ReplyPart, ToolSpec } from "../protocol/messages.ts";
import type { ProviderFailure } from "./failure.ts";
import { createHistory, type History, type HistoryRules } from "./history.ts";
import type { ModelRequest, ReplySink } from "./model.ts";
import { plainTool } from "./plain-schema.ts";
import { portableTool } from "./tool-specs.ts";

const OPTIONAL_FIELDS = [
  "stream_options",
  "prompt_cache_key",
  "cache_control",
  "reasoning_content",
  "reasoning_details",
  "reasoning.summary",
  "eager_input_streaming",
];
const STALE_SIGNATURE = /signature|encrypted[_ ]content|thinking.{0,80}(block|bound|prefix|modified)/i;
const NO_IMAGES = /image|vision|multi-?modal/i;
const NO_REASONING = /effort|thinking|\bthink\b|["']reasoning["']/i;
const ALTERNATE = /roles must alternate|unexpected role 'user' after|successive user/i;
const BAD_SCHEMA = /schema|grammar|generate parser|function\.parameters/i;
const TOOL_BY_INDEX = /function_?declarations\[(\d+)\]|\btools(?:\.(\d+)\.|\[(\d+)\]\.(?!function_?declarations))/i;
const TOOL_BY_NAME = /schema for (?:function|tool) ['"]([\w-]+)/i;
const TOOL_LIMIT = /'tools'.{0,80}maximum (?:length|number of items is) (\d+)/;

export class RequestFallbacks {
  readonly refusedFields = new Set<string>();
  readonly refusedLevels = new Set<string>();
  private readonly refusedTools = new Set<string>();
  private plainSchemas = false;
  private readonly rules: HistoryRules;
  private convert: ReturnType<typeof createHistory>;

  constructor(modelId: string) {
    this.rules = { modelId, stale: new WeakSet(), images: true, alternate: false };
    this.convert = createHistory(this.rules);
  }

  history(request: ModelRequest): History {
    return this.convert(request.messages, request.cacheMarks);
  }

  tools(request: ModelRequest): ToolSpec[] {
    const tools = request.tools.map(portableTool).filter(({ name }) => !this.refusedTools.has(name));
    return this.plainSchemas ? tools.map(plainTool) : tools;
  }

  /** Whether the request is now different, and worth sending again. Each fallback is made once. */
  make(failure: ProviderFailure, request: ModelRequest, sink: ReplySink): boolean {
    const { status = 400, body = "" } = failure.detail;
    // llama.cpp answers 500 where a template or a model cannot take the input.
    if (failure.code !== "provider" || ![400, 404, 422, 500].includes(status)) return false;
    const { rules } = this;
    const fields = OPTIONAL_FIELDS.filter((field) => body.includes(field) && !this.refusedFields.has(field));
    const signed = STALE_SIGNATURE.test(failure.message) ? this.signedParts(request) : [];
    const hasImages = request.messages.some((message) => message.role !== "assistant" && message.images?.length);
    const level = request.reasoning;
    const tools = toolsBlamed(failure, this.tools(request));
    // Fields first: an error about a field that every tool has names the first tool.
    if (fields.length > 0) {
      for (const field of fields) this.refusedFields.add(field);
    } else if (!this.plainSchemas && (tools.length > 0 || (request.tools.length > 0 && BAD_SCHEMA.test(body)))) {
      this.plainSchemas = true;
    } else if (tools.length > 0) {
      for (const name of tools) this.refusedTools.add(name);
      sink.warn(`${rules.modelId} cannot take these tools, so it works without them: ${tools.join(", ")}.`);
    } else if (signed.length > 0) {
      for (const part of signed) rules.stale.add(part);
    } else if (!rules.alternate && ALTERNATE.test(body)) {
      rules.alternate = true;
    } else if (rules.images && hasImages && NO_IMAGES.test(failure.message)) {
      rules.images = false;
      sink.warn(`${rules.modelId} refused an image, so images are left out of its requests.`);
    } else if (level !== "default" && !this.refusedLevels.has(level) && NO_REASONING.test(body)) {
      this.refusedLevels.add(level);
      sink.warn(`${rules.modelId} does not take the reasoning level "${level}", so its default applies.`);
    } else return false;
    this.convert = createHistory(rules);
    return true;
  }

  private signedParts({ messages }: ModelRequest): ReplyPart[] {
    return messages
      .flatMap((message) => (message.role === "assistant" && message.model === this.rules.modelId ? message.parts : []))
      .filter((part) => part.metadata && !this.rules.stale.has(part));
  }
}

function toolsBlamed({ message, detail }: ProviderFailure, sent: ToolSpec[]): string[] {
  const index = Number(
    TOOL_BY_INDEX.exec(detail.body ?? "")
      ?.slice(1)
      .find(Boolean),
  );
  const named = TOOL_BY_NAME.exec(message)?.[1];
  const limit = Number(TOOL_LIMIT.exec(message)?.[1]);
  return sent.map(({ name }) => name).filter((name, at) => at === index || name === named || at >= limit);
}
