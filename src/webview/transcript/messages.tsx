import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { head, oneLine, tail } from "../../base/text.ts";
import type { EventOf } from "../../protocol/events.ts";
import { following, isSide, streamed } from "../chat.ts";
import { Button, CopyButton, Icon, IconButton } from "../controls.tsx";
import { editAgain } from "../draft.ts";
import { openFinding } from "../finding.ts";
import { counted } from "../format.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { openSideChat } from "../typed-ahead.ts";
import { Fold } from "./fold.tsx";
import { partsText } from "./rows.ts";

/** A pasted log is folded to about this much, so that it does not bury its answer. */
const PROMPT_PREVIEW = { chars: 1_200, lines: 12 };
const THOUGHT_PREVIEW_CHARS = 300;

function Actions({ seq, text, children }: { seq: number; text: string; children?: ComponentChildren }): VNode {
  return (
    <div class="message-actions">
      <CopyButton text={text} label="Copy Message" />
      {isSide.value ? (
        <IconButton icon="reply" label="Send This Message Back" onClick={() => openFinding(text)} />
      ) : (
        <IconButton icon="repo-forked" label="Side Chat from Here" onClick={() => openSideChat({ atSeq: seq })} />
      )}
      {children}
    </div>
  );
}

export function UserMessage({ event, inherited }: { event: EventOf<"user">; inherited?: boolean }): VNode {
  const { seq, text, attachments = [], images = [] } = event;
  const [whole, setWhole] = useState(false);
  const preview = head(text, PROMPT_PREVIEW.chars).split("\n", PROMPT_PREVIEW.lines).join("\n");
  const long = preview.length < text.trimEnd().length;
  const toggle = (): void => {
    following.value = false;
    setWhole(!whole);
  };
  return (
    <article class="message user" aria-label="You">
      <div class="bubble">
        <div class="prompt">{long && !whole ? `${preview}…` : text}</div>
        {long && (
          <Button kind="quiet" icon={whole ? "fold" : "unfold"} onClick={toggle}>
            {whole ? "Show Less" : "Show All"}
          </Button>
        )}
        {attachments.length + images.length > 0 && (
          <div class="chips">
            {attachments.map(({ label }) => (
              <span key={label} class="chip" title={label}>
                <Icon name="attach" />
                <span>{label}</span>
              </span>
            ))}
            {images.length > 0 && (
              <span class="chip">
                <Icon name="file-media" />
                <span>{counted(images.length, "image")}</span>
              </span>
            )}
          </div>
        )}
      </div>
      <Actions seq={seq} text={text}>
        {!inherited && (
          <IconButton icon="discard" label="Rewind to This Prompt" onClick={() => editAgain("rewind", seq)} />
        )}
      </Actions>
    </article>
  );
}

function Reasoning({ id, text, active }: { id: string; text: string; active: boolean }): VNode {
  const latest = active ? tail(text, THOUGHT_PREVIEW_CHARS).trim().split("\n").at(-1) : undefined;
  const line = (
    <>
      <Icon name={active ? "loading" : "lightbulb"} />
      <span class="fold-title">{active ? "Thinking" : "Reasoning"}</span>{" "}
      {latest && <span class="fold-subject">{oneLine(latest.replaceAll("**", ""), THOUGHT_PREVIEW_CHARS)}</span>}
    </>
  );
  return (
    <Fold id={id} class="reasoning" line={line}>
      <Markdown text={text} streaming={active} />
    </Fold>
  );
}

/** A logged reply, or without `event` the one being streamed. Text that leads to tool calls is not the answer. */
export function Reply({ id, event }: { id: string; event?: EventOf<"assistant"> }): VNode | null {
  const { text, reasoning } = event
    ? { text: partsText(event, "text"), reasoning: partsText(event, "reasoning") }
    : streamed.value;
  const role = event ? (event.parts.some(({ type }) => type === "tool-call") ? "preamble" : "answer") : "streaming";
  return (
    <>
      {reasoning.trim() && <Reasoning id={id} text={reasoning} active={!event && !text} />}
      {text.trim() && (
        <article class={`message assistant ${role}`} aria-label="Outrigger" aria-busy={!event}>
          <Markdown text={text} streaming={!event} />
          {event?.incomplete && (
            <p class="notice incomplete">
              <Icon name="warning" />
              This reply is incomplete.
            </p>
          )}
          {event && <Actions seq={event.seq} text={text} />}
        </article>
      )}
    </>
  );
}
