import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { activity, status } from "./chat.ts";

/** Tells a screen reader of changes of state. The transcript itself is silent, or it would read out every delta. */
export function Announcer(): VNode {
  const [news, setNews] = useState("");
  const worked = useRef(false);
  const state = activity.value;
  const asked = status.value?.approvals[0] ? "Approval needed" : "A question needs your answer";
  useEffect(() => {
    if (state === "idle") setNews(worked.current ? "The turn has ended" : "");
    else setNews(state === "waiting" ? asked : "The turn is running");
    worked.current = state !== "idle";
  }, [state, asked]);
  return (
    <div class="announcer" aria-live="polite">
      {news}
    </div>
  );
}
