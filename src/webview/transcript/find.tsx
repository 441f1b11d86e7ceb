// The editor's own find widget focuses its webview whenever that is hidden, and so takes the keys meant for the next tab.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { following } from "../chat.ts";
import { IconButton, isComposing } from "../controls.tsx";
import { thenType } from "../focus.ts";

const MAX_MATCHES = 1_000;
const KEY_F = 70;
const isMac = navigator.userAgent.includes("Mac");

function matchesIn(root: Element, query: string): Range[] {
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const ranges: Range[] = [];
  while (query && walker.nextNode()) {
    const node = walker.currentNode;
    for (const { index, 0: found } of node.nodeValue?.matchAll(pattern) ?? []) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + found.length);
      if (ranges.push(range) === MAX_MATCHES) return ranges;
    }
  }
  return ranges;
}

/** Ctrl+F, in the messages that are loaded. */
export function Find({ within }: { within: Element }): VNode | null {
  const [open, setOpen] = useState(false);
  const [{ query, step }, setSearch] = useState({ query: "", step: 0 });
  const [place, setPlace] = useState("");
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => {
      if (event.keyCode !== KEY_F || !(isMac ? event.metaKey : event.ctrlKey) || event.shiftKey || event.altKey) return;
      event.preventDefault();
      event.stopPropagation();
      setOpen(true);
      queueMicrotask(() => {
        box.current?.focus();
        box.current?.select();
      });
    };
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  }, []);
  useEffect(() => {
    if (!open) return;
    const mark = (): Range | undefined => {
      const ranges = matchesIn(within, query);
      const current = ranges.at(step % ranges.length);
      CSS.highlights.set("match", new Highlight(...ranges));
      CSS.highlights.set("current-match", new Highlight(...(current ? [current] : [])));
      setPlace(current ? `${ranges.indexOf(current) + 1} of ${ranges.length}` : query && "No results");
      return current;
    };
    const top = mark()?.getBoundingClientRect().top;
    if (top !== undefined) {
      following.value = false;
      within.scrollBy(0, top - within.getBoundingClientRect().top - within.clientHeight / 2);
    }
    // Rows are drawn anew as they come on screen.
    const changes = new MutationObserver(mark);
    changes.observe(within, { childList: true, characterData: true, subtree: true });
    return () => {
      changes.disconnect();
      CSS.highlights.clear();
    };
  }, [within, open, query, step]);
  if (!open) return null;
  const move = (by: number): void => setSearch({ query, step: step + by });
  const close = thenType(() => setOpen(false));
  const onKeyDown = (event: KeyboardEvent): void => {
    if (isComposing(event) || (event.key !== "Enter" && event.key !== "Escape")) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") close();
    else move(event.shiftKey ? -1 : 1);
  };
  return (
    <search class="find">
      <input
        ref={box}
        class="field"
        aria-label="Find"
        placeholder="Find"
        value={query}
        onInput={(event) => setSearch({ query: event.currentTarget.value, step: 0 })}
        onKeyDown={onKeyDown}
      />
      <span role="status">{place}</span>
      <IconButton icon="arrow-up" label="Previous Match" onClick={() => move(-1)} />
      <IconButton icon="arrow-down" label="Next Match" onClick={() => move(1)} />
      <IconButton icon="close" label="Close Find" onClick={close} />
    </search>
  );
}
