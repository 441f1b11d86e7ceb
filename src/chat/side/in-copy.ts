// What is different for a side chat that works in its own copy of the workspace.

import { attempt, codeOf, logFailure, messageOf } from "../../base/errors.ts";
import { remembered } from "../../chat-log/context.ts";
import type { Note } from "../../protocol/events.ts";
import type { OwnCopy } from "../../workspace/copy/own-copy.ts";
import { showChanges } from "../call-changes.ts";
import type { Chat } from "../chat.ts";
import type { ChatEnvironment } from "../environment.ts";
import { nameFiles } from "../rewind.ts";
import { IN_COPY } from "./fork.ts";

const MOUNTED = "File tools and commands find the copy at the workspace's own paths, so keep using those.";
const PLAIN =
  "File tools find the copy at the workspace's own paths. Commands start in the copy, which lies in another folder: give them relative paths only, since the workspace's own would lead to the user's real files.";
const PLAIN_NOTICE =
  "This machine cannot show commands the copy at the workspace's path, so it is a plain copy in another folder, with its dependencies copied too. It shares this machine's ports. Without a sandbox, each command asks first.";
const MADE_AGAIN =
  "This side chat's earlier copy is gone. It has a new one of the workspace as it is now, without any change that was not applied.";

/** A plugin's hook would act on the real workspace, for what happened in the copy. */
export const withoutHooks = (environment: ChatEnvironment): ChatEnvironment => ({
  ...environment,
  ...environment.unhooked,
});

/** Waits for the sandbox's probe, and not for the copy. */
export async function copyNotes({ log }: Chat, copy: OwnCopy): Promise<Note[]> {
  const text = (await copy.mounts()) ? MOUNTED : PLAIN;
  const told = remembered(log).events.some((event) => event.type === "note" && event.text === text);
  return told ? [] : [{ kind: "instructions", text }];
}

/** Starts to make the copy, and tells the chat what came of it. */
export function followCopy(chat: Chat, copy: OwnCopy): void {
  const { checkpoints } = copy.workspace;
  const last = chat.log
    .range(chat.log.inheritedCount + 1)
    .findLast((event) => event.type === "tool-result" || (event.type === "note" && event.text.endsWith(IN_COPY)));
  const hadWorked = last?.type === "tool-result";
  const warn = (text: string): void => chat.record({ type: "notice", level: "warning", text });
  copy
    .ready()
    .then(
      ({ view, leftOut }) => {
        checkpoints.onDidRecord((recorded) => attempt(() => showChanges(chat, recorded, view)));
        // One from before a reload may never be used again, but a command may have gone on in it.
        void (leftOut ? checkpoints.prepare() : checkpoints.look());
        if (!leftOut) return;
        if (hadWorked) chat.tell({ kind: "context", label: "A new copy of the workspace", text: MADE_AGAIN });
        if (!view.mounted) warn(PLAIN_NOTICE);
        if (leftOut.length > 0) warn(`Left out of the copy, as unreadable or too large: ${nameFiles(chat, leftOut)}.`);
      },
      (error: unknown) => codeOf(error) !== "closed" && warn(messageOf(error)),
    )
    .catch(logFailure("A side chat was not told of its copy"));
}
