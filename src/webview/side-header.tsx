import { computed } from "@preact/signals";
import type { VNode } from "preact";
import type { ChatStatus } from "../protocol/feed.ts";
import { events, status } from "./chat.ts";
import { Button } from "./controls.tsx";
import { onTry } from "./dock/tries.tsx";
import { finding } from "./draft.ts";
import { draftFinding } from "./finding.ts";
import { counted, percent, tokens } from "./format.ts";
import { act, sessionId } from "./host.ts";
import { isBoundary } from "./transcript/rows.ts";

type Side = NonNullable<ChatStatus["side"]>;

const PARENT_STATES = {
  running: { icon: "loading", label: "Main chat is working" },
  elsewhere: { icon: "loading", label: "Main chat is working in another window" },
  waiting: { icon: "bell-dot", label: "Main chat needs approval" },
  asking: { icon: "bell-dot", label: "Main chat has a question" },
  completed: { icon: "pass", label: "Main chat has finished" },
  cancelled: { icon: "debug-stop", label: "Main chat was stopped" },
  failed: { icon: "error", label: "Main chat has failed" },
  idle: { icon: "comment", label: "Main chat is idle" },
};

const hasReply = computed(() => {
  const last = events.value.findLast((event) => event.type === "assistant" || isBoundary(event));
  return last?.type === "assistant";
});

function inheritance({ inheritedTurns, inheritedDigest }: Side): string {
  const parts = [inheritedTurns > 0 && counted(inheritedTurns, "turn"), inheritedDigest && "the turn in progress"];
  return `Inherited ${parts.filter(Boolean).join(" and ") || "an empty chat"}`;
}

export function SideHeader(): VNode | null {
  const { side, context, tries } = status.value ?? {};
  if (!side) return null;
  const state = side.parentStatus === "idle" ? (side.parentEnded ?? "idle") : side.parentStatus;
  const { icon, label } = PARENT_STATES[state === "waiting" && side.parentNeeds === "answer" ? "asking" : state];
  const cached = context?.cachedTokens;
  return (
    <header class="side-header">
      <div class="side-about">
        <div class={`parent-state ${state}`} role="status">
          <Button
            kind="quiet"
            icon={icon}
            title={`Show ${side.parentTitle || "the main chat"}`}
            onClick={() => act("showParent")}
          >
            {label}
          </Button>
        </div>
        <p class="inheritance">
          {inheritance(side)}
          {context &&
            cached !== undefined &&
            ` · ${tokens(cached)} tokens cached (${percent(cached, context.promptTokens)})`}
        </p>
      </div>
      <div class="buttons">
        <Button
          icon="reply"
          title="Draft a summary to edit and send to the main chat"
          disabled={!hasReply.value || finding.value !== undefined}
          onClick={draftFinding}
        >
          Send Back
        </Button>
        {!tries && (
          <>
            <Button
              icon="beaker"
              title="Go on in a copy of the workspace, to edit and run freely"
              onClick={() => onTry(sessionId.value ?? "", "start")}
            >
              Try in a Copy
            </Button>
            <Button icon="arrow-up" title="Keep this as a chat of its own" onClick={() => act("promote")}>
              Promote
            </Button>
          </>
        )}
      </div>
    </header>
  );
}
