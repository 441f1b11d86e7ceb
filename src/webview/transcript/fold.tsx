import { signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { following } from "../chat.ts";
import { Icon } from "../controls.tsx";
import { sessionId } from "../host.ts";

const MAX_OPEN_FOLDS = 200;
/** Kept apart from the rows, which come and go with scrolling. */
const opened = signal<readonly string[]>([]);

interface Props {
  id: string;
  class: string;
  line: ComponentChildren;
  actions?: ComponentChildren;
  /** Shown under the line while it is closed. */
  preview?: ComponentChildren;
  children: ComponentChildren;
}

/** One line that opens to its details. */
export function Fold({ id, class: classes, line, actions, preview, children }: Props): VNode {
  const key = `${sessionId.value} ${id}`;
  const open = opened.value.includes(key);
  const toggle = (): void => {
    // What was opened is there to be read, so it must not scroll away.
    if (!open) following.value = false;
    opened.value = open ? opened.value.filter((other) => other !== key) : [...opened.value, key].slice(-MAX_OPEN_FOLDS);
  };
  const body = open ? children : preview;
  return (
    <div class={`fold ${classes}`}>
      <div class="fold-head">
        <button type="button" class="fold-line" aria-expanded={open} onClick={toggle}>
          {line}
          <Icon name={open ? "chevron-down" : "chevron-right"} />
        </button>
        {actions && <div class="fold-actions">{actions}</div>}
      </div>
      {body && <div class="fold-body">{body}</div>}
    </div>
  );
}
