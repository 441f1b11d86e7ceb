// What stands above the message box for as long as it holds: the plan, other work, changed files and the queue.

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { ChatStatus } from "../../protocol/feed.ts";
import { Button, Icon, IconButton } from "../controls.tsx";
import { editAgain } from "../draft.ts";
import { counted, fileName } from "../format.ts";
import { act, perform } from "../host.ts";
import { Tries } from "./tries.tsx";

const TASK_ICONS = {
  pending: { name: "circle-large", label: "To do" },
  active: { name: "record", label: "In progress" },
  done: { name: "pass", label: "Done" },
};

interface ShelfProps {
  kind: string;
  title: string;
  detail?: string;
  action?: VNode;
  children: ComponentChildren;
}

function Shelf({ kind, title, detail, action, children }: ShelfProps): VNode {
  const [open, setOpen] = useState(false);
  return (
    <div class={`shelf ${kind}`}>
      <div class="fold-head">
        <button type="button" class="fold-line" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name={open ? "chevron-down" : "chevron-right"} />
          <span class="fold-title">{title}</span> <span class="fold-subject">{detail}</span>
        </button>
        {action}
      </div>
      {open && (
        <ul tabIndex={0} aria-label={title}>
          {children}
        </ul>
      )}
    </div>
  );
}

function Plan({ goal, tasks }: Pick<ChatStatus, "goal" | "tasks">): VNode {
  const done = tasks.filter(({ status }) => status === "done").length;
  const title = tasks.length > 0 ? `Tasks ${done}/${tasks.length}` : "Goal";
  return (
    <Shelf kind="plan" title={title} detail={tasks.find(({ status }) => status === "active")?.text ?? goal}>
      {goal && (
        <li class="goal">
          <Icon name="target" label="Goal" />
          {goal}
        </li>
      )}
      {tasks.map(({ text, status }, index) => (
        <li key={index} class={status}>
          <Icon {...TASK_ICONS[status]} />
          {text}
        </li>
      ))}
    </Shelf>
  );
}

function Changes({ paths, more }: { paths: string[]; more: number }): VNode {
  const review = (
    <Button kind="quiet" icon="diff-multiple" onClick={() => act("review")}>
      Review
    </Button>
  );
  return (
    <Shelf kind="changes" title={`${counted(paths.length + more, "file")} changed`} action={review}>
      {paths.map((path) => (
        <li key={path}>
          <Button kind="quiet" icon="diff" title={path} onClick={() => perform("openDiff", { path })}>
            {fileName(path)}
          </Button>
        </li>
      ))}
      {more > 0 && <li>and {counted(more, "more file")}</li>}
    </Shelf>
  );
}

function Queue({ queue }: Pick<ChatStatus, "queue">): VNode {
  return (
    <ul class="shelf queue" aria-label="Queued">
      {queue.map(({ seq, kind, text }) => (
        <li key={seq} class={`queued ${kind}`}>
          <Icon name={kind === "finding" ? "reply" : "clock"} />
          <span class="fold-title">{kind === "finding" ? "From a side chat" : "Queued"}</span>{" "}
          <span class="fold-subject" title={text}>
            {text || "Image"}
          </span>
          <IconButton icon="close" label="Remove from Queue" onClick={() => editAgain("unqueue", seq)} />
        </li>
      ))}
    </ul>
  );
}

export function Shelves({ status }: { status: ChatStatus }): VNode {
  const { goal, tasks, backgroundTasks, changedFiles, moreChangedFiles, queue } = status;
  return (
    <div class="shelves">
      {(goal || tasks.length > 0) && <Plan goal={goal} tasks={tasks} />}
      {backgroundTasks.length > 0 && (
        <Shelf
          kind="background"
          title={counted(backgroundTasks.length, "background task")}
          detail={backgroundTasks[0]?.task}
        >
          {backgroundTasks.map(({ id, task }) => (
            <li key={id}>
              <Icon name="loading" label="Running" />
              {task}
            </li>
          ))}
        </Shelf>
      )}
      {changedFiles.length > 0 && <Changes paths={changedFiles} more={moreChangedFiles} />}
      {status.tries && <Tries tries={status.tries} />}
      {queue.length > 0 && <Queue queue={queue} />}
    </div>
  );
}
