import type { VNode } from "preact";
import { Button, Icon, isSubmit } from "../controls.tsx";
import { finding } from "../draft.ts";
import { closeFinding, editFinding, isDrafting, sendFinding } from "../finding.ts";
import { findingBox } from "../focus.ts";

export function SendBack(): VNode {
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!isSubmit(event) || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    sendFinding();
  };
  return (
    <section class="ask send-back" aria-label="Send back">
      <div class="card-head">
        <Icon name={isDrafting.value ? "loading" : "reply"} />
        <span class="card-title">{isDrafting.value ? "Drafting a summary" : "Send back to the main chat"}</span>
      </div>
      <textarea
        ref={findingBox}
        class="field"
        aria-label="Finding"
        placeholder={isDrafting.value ? "Or write your own" : "What should the main chat know?"}
        rows={4}
        value={finding.value}
        onInput={(event) => editFinding(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="buttons">
        <Button kind="primary" disabled={!finding.value?.trim()} onClick={sendFinding}>
          Send to Main Chat
        </Button>
        <Button onClick={closeFinding}>Cancel</Button>
      </div>
    </section>
  );
}
