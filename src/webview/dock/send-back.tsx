import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button, Icon, isSubmit } from "../controls.tsx";
import { focusMessageBox } from "../draft.ts";
import { editFinding, finding, findingState, sendFinding } from "../finding.ts";

export function SendBack(): VNode {
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    box.current?.focus();
    return focusMessageBox;
  }, []);
  const state = findingState.value;
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!isSubmit(event) || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    void sendFinding();
  };
  return (
    <section class="ask send-back" aria-label="Send back">
      <div class="card-head">
        <Icon name={state === "editing" ? "reply" : "loading"} />
        <span class="card-title">{state === "drafting" ? "Drafting a summary" : "Send back to the main chat"}</span>
      </div>
      <textarea
        ref={box}
        class="field"
        aria-label="Finding"
        placeholder={state === "drafting" ? "Or write your own" : "What should the main chat know?"}
        rows={4}
        readOnly={state === "sending"}
        value={finding.value}
        onInput={(event) => editFinding(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="buttons">
        <Button kind="primary" disabled={state !== "editing" || !finding.value?.trim()} onClick={sendFinding}>
          Send to Main Chat
        </Button>
        <Button disabled={state === "sending"} onClick={() => editFinding(undefined)}>
          Cancel
        </Button>
      </div>
    </section>
  );
}
