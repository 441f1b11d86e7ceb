import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { EventOf } from "../../protocol/events.ts";
import { Button, Icon, isSubmit } from "../controls.tsx";
import { thenType } from "../focus.ts";
import { perform } from "../host.ts";
import { Markdown } from "../markdown/markdown.tsx";

export function Question({ event: { questionId, question, options = [] } }: { event: EventOf<"question"> }): VNode {
  const [text, setText] = useState("");
  const reply = (answer: string | null) => thenType(() => perform("answer", { id: questionId, answer }));
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!isSubmit(event)) return;
    event.preventDefault();
    if (text.trim()) reply(text)();
  };
  return (
    <section class="ask question" aria-label="Question">
      <div class="card-head">
        <Icon name="question" />
        <span class="card-title">Question</span>
      </div>
      <div class="ask-body">
        <Markdown text={question} />
        {options.map((option) => (
          <button key={option} type="button" class="option" onClick={reply(option)}>
            <Icon name="arrow-right" />
            {option}
          </button>
        ))}
      </div>
      <textarea
        class="field"
        aria-label="Answer"
        placeholder={options.length > 0 ? "Or type another answer" : "Type your answer"}
        rows={1}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="buttons">
        <Button kind="primary" disabled={!text.trim()} onClick={reply(text)}>
          Answer
        </Button>
        <Button onClick={reply(null)}>Skip</Button>
      </div>
    </section>
  );
}
