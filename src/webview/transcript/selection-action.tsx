import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Button } from "../controls.tsx";
import { openSideChat } from "../typed-ahead.ts";

/** Offers a side chat about the text that is selected in `within`. */
export function SelectionAction({ within }: { within: Element }): VNode | null {
  const [selected, setSelected] = useState(false);
  useEffect(() => {
    const update = (): void => {
      const selection = getSelection();
      setSelected(selection?.type === "Range" && within.contains(selection.anchorNode) && /\S/.test(`${selection}`));
    };
    document.addEventListener("selectionchange", update);
    return () => document.removeEventListener("selectionchange", update);
  }, [within]);
  const ask = (): void => {
    const quote = `${getSelection()}`;
    getSelection()?.removeAllRanges();
    openSideChat({ quote });
  };
  return selected ? (
    <Button kind="primary" icon="repo-forked" onClick={ask}>
      Ask in Side Chat
    </Button>
  ) : null;
}
