import "@vscode/codicons/dist/codicon.css";
import "./styles/base.css";
import "./styles/transcript.css";
import "./styles/markdown.css";
import "./styles/dock.css";
import { batch } from "@preact/signals";
import { render, type VNode } from "preact";
import { Announcer } from "./announcer.tsx";
import { activity, isSide, showPage, takeFrames } from "./chat.ts";
import { Dock } from "./dock/dock.tsx";
import { addToDraft, switchDraft, watchPrompt } from "./draft.ts";
import { draftFinding, finding } from "./finding.ts";
import { focusMessageBox, takeTyping } from "./focus.ts";
import { listen, perform, sessionId } from "./host.ts";
import { SideHeader } from "./side-header.tsx";
import { Transcript } from "./transcript/transcript.tsx";

function Chat(): VNode {
  return (
    <main class={isSide.value ? "chat side" : "chat main"} data-session={sessionId.value} data-status={activity.value}>
      <SideHeader />
      <Transcript />
      <Dock />
      <Announcer />
    </main>
  );
}

listen((message) => {
  if (message.type === "focus") focusMessageBox();
  if (message.type === "beginSendBack" && finding.value === undefined) void draftFinding();
  if (message.type === "addToDraft") addToDraft(message.text);
  if (message.type === "show") {
    batch(() => {
      switchDraft(message.sessionId, message.draft);
      showPage(message.page);
    });
  }
  if (message.type === "frames") {
    takeFrames(message.frames);
    for (const frame of message.frames) if (frame.type === "event") watchPrompt(frame.data);
  }
});
void perform("ready", {});
render(<Chat />, document.getElementById("root") as HTMLElement);

// When the editor focuses the view, typing should land in the box. A click goes on to set its own target.
window.addEventListener("focus", takeTyping);
takeTyping();

// The editor shows a page once it has loaded, and a font that is asked for earlier would hold that up.
window.addEventListener("load", async () => {
  await document.fonts.load("1em codicon");
  document.documentElement.classList.add("has-icons");
});
