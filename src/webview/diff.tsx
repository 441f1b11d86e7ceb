import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Button, Output } from "./controls.tsx";
import { counted } from "./format.ts";

/** Lines shown at first, and added by each "Show more". */
const LINES_AT_ONCE = 400;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** The lines of a unified diff from its first hunk on. */
function bodyOf(diff: string): string[] {
  const lines = diff.replace(/\r?\n$/, "").split(/\r?\n/);
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  return lines.slice(Math.max(0, firstHunk));
}

export function DiffStat({ diff }: { diff: string }): VNode {
  const [added, removed] = useMemo(() => {
    const lines = diff.includes("@@") ? bodyOf(diff) : [];
    return ["+", "-"].map((sign) => lines.filter((line) => line.startsWith(sign)).length);
  }, [diff]);
  return (
    <span class="diff-stat">
      {!!added && <span class="added">+{added}</span>}
      {!!removed && <span class="removed">−{removed}</span>}
    </span>
  );
}

export function Diff({ diff }: { diff: string }): VNode {
  const lines = useMemo(() => bodyOf(diff), [diff]);
  const [shown, setShown] = useState(LINES_AT_ONCE);
  return (
    <>
      <Output kind="diff">
        <code>
          {lines.slice(0, shown).map((line, index) => (
            <span key={index} class={`diff-line ${KINDS[line.charAt(0)] ?? ""}`}>
              {line}
              {"\n"}
            </span>
          ))}
        </code>
      </Output>
      {lines.length > shown && (
        <Button kind="quiet" icon="unfold" onClick={() => setShown(shown + LINES_AT_ONCE)}>
          {counted(lines.length - shown, "more line")}
        </Button>
      )}
    </>
  );
}
