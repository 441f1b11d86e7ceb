import type { ComponentChild, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { head } from "../../base/text.ts";
import { CopyButton, IconButton, Output } from "../controls.tsx";
import { perform } from "../host.ts";
import type { Span } from "./highlight.ts";

/** About 500 lines. What follows stays plain, which bounds both time and elements. */
const MAX_HIGHLIGHTED_CHARS = 20_000;
/** Code that is being streamed is coloured this often. Its newest characters are plain meanwhile. */
const HIGHLIGHT_EVERY_MS = 200;

function renderSpan(span: Span): ComponentChild {
  if (typeof span === "string") return span;
  return <span class={`syntax-${span.scope?.replaceAll(".", "-")}`}>{span.children.map(renderSpan)}</span>;
}

function useHighlighted(code: string, language: string): ComponentChild {
  const [done, setDone] = useState<{ code: string; node: VNode }>();
  const lastAt = useRef(Number.NEGATIVE_INFINITY);
  const start = head(code, MAX_HIGHLIGHTED_CHARS);
  useEffect(() => {
    if (!language) return;
    const colour = async (): Promise<void> => {
      lastAt.current = performance.now();
      const { highlight } = await import("./highlight.ts");
      setDone({ code: start, node: <span>{highlight(start, language).map(renderSpan)}</span> });
    };
    const timer = setTimeout(colour, Math.max(0, lastAt.current + HIGHLIGHT_EVERY_MS - performance.now()));
    return () => clearTimeout(timer);
  }, [start, language]);
  return done && code.startsWith(done.code) ? [done.node, code.slice(done.code.length)] : code;
}

export function CodeBlock({ code, info = "" }: { code: string; info?: string }): VNode {
  const language = /^[\w+#-]{1,30}/.exec(info)?.[0].toLowerCase() ?? "";
  return (
    <div class="code-block">
      <div class="code-head">
        <span class="code-language">{language}</span>
        <IconButton icon="insert" label="Insert at Cursor" onClick={() => perform("insert", { text: code })} />
        <CopyButton text={code} label="Copy Code" />
      </div>
      <Output>
        <code>{useHighlighted(code, language)}</code>
      </Output>
    </div>
  );
}
