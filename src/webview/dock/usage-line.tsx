import type { VNode } from "preact";
import type { ChatStatus } from "../../protocol/feed.ts";
import { Button } from "../controls.tsx";
import { dollars, percent, tokens } from "../format.ts";
import { act } from "../host.ts";

const ACCESS = {
  "read-only": { icon: "lock", label: "Read-only" },
  "workspace-write": { icon: "shield", label: "Workspace" },
  "danger-full-access": { icon: "warning", label: "Full access" },
  copy: { icon: "beaker", label: "Own copy" },
  ask: { icon: "lock", label: "Asks to write" },
};
/** From this share of the window on, a summary is near. */
const NEARLY_FULL = 0.75;

function accessOf({ access, side, tries }: ChatStatus): keyof typeof ACCESS {
  if (side && tries && access !== "read-only") return "copy";
  return !side || side.access === "inherit" || access === "read-only" ? access : side.access;
}

function ContextUse({ used, window }: { used: number; window?: number }): VNode {
  if (!window) return <span class="context-use">{tokens(used)} in context</span>;
  const share = Math.min(1, used / window);
  const title = `Context: ${used.toLocaleString()} of ${window.toLocaleString()} tokens`;
  return (
    <span class={share < NEARLY_FULL ? "context-use" : "context-use full"} title={title}>
      <svg viewBox="0 0 12 12" role="img" aria-label="Context used">
        <circle cx="6" cy="6" r="4.5" />
        <circle cx="6" cy="6" r="4.5" pathLength="1" stroke-dasharray={`${share} 1`} />
      </svg>
      {percent(used, window)}
    </span>
  );
}

export function UsageLine({ status }: { status: ChatStatus }): VNode {
  const { inputTokens, outputTokens, cacheReadTokens, cost } = status.usage;
  const access = accessOf(status);
  const { icon, label } = ACCESS[access];
  const cached = cacheReadTokens ? ` (${cacheReadTokens.toLocaleString()} cached)` : "";
  const detail = `${inputTokens.toLocaleString()} tokens in${cached}, ${outputTokens.toLocaleString()} out`;
  return (
    <div class="usage-line" data-access={access}>
      <Button kind="quiet" icon={icon} title="What the agent may do without asking" onClick={() => act("settings")}>
        {label}
      </Button>
      <span class="usage" title={detail}>
        {inputTokens + outputTokens > 0 && <span>{tokens(inputTokens + outputTokens)} tokens</span>}{" "}
        {!!cacheReadTokens && <span>{percent(cacheReadTokens, inputTokens)} cached</span>}{" "}
        {cost !== undefined && <span>{dollars(cost)}</span>}{" "}
        {status.context && <ContextUse used={status.context.tokens} window={status.context.window} />}
      </span>
    </div>
  );
}
