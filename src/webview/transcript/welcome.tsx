import type { VNode } from "preact";
import { status } from "../chat.ts";
import { Button, Icon } from "../controls.tsx";
import { act } from "../host.ts";

export function Welcome(): VNode | null {
  if (!status.value) return null;
  const { model, side, problem } = status.value;
  if (!model && !problem) {
    return (
      <div class="welcome">
        <Icon name="sparkle" />
        <h1>Set up a model to start</h1>
        <p>Use a provider's key, a server on your machine or one of the editor's own models.</p>
        <Button kind="primary" onClick={() => act("setUpModel")}>
          Set Up Model
        </Button>
        <p>Terminals and plugins work without one.</p>
        <Button kind="quiet" icon="terminal" onClick={() => act("newTerminal")}>
          New Terminal
        </Button>
      </div>
    );
  }
  return side ? (
    <div class="welcome">
      <Icon name="repo-forked" />
      <h1>Ask on the side</h1>
      <p>This chat knows what the main chat knows. Nothing said here reaches it unless you send it back.</p>
    </div>
  ) : (
    <div class="welcome">
      <Icon name="comment-discussion" />
      <h1>What shall we work on?</h1>
      <p>Outrigger reads and edits your code, and runs commands in terminals that you can type in too.</p>
      <dl>
        <dt>
          <kbd>@</kbd>
        </dt>
        <dd>Mention files or problems</dd>
        <dt>
          <kbd>/side</kbd>
        </dt>
        <dd>Ask without interrupting</dd>
      </dl>
    </div>
  );
}
