import { lazy } from "../base/async.ts";
import { DisposableStore } from "../base/disposable.ts";
import type { Event } from "../base/emitter.ts";
import { failureOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Chat } from "../chat/chat.ts";
import type { Chats } from "../chat/chats.ts";
import type { Intake } from "../chat/intake.ts";
import type { SideChat } from "../chat/side/side-chat.ts";
import type { SideChats } from "../chat/side/side-chats.ts";
import type { ChatStatus } from "../protocol/feed.ts";
import type { WindowPorts } from "../protocol/ports.ts";
import { FINDING_HEADING } from "../protocol/view-constants.ts";
import { openSteps } from "../review/changes.ts";
import type { FeedSource } from "./feed.ts";

const QUEUE_PREVIEW_CHARS = 200;
const FILE_EVENTS = new Set(["file-change", "file-review", "rewind"]);

export interface ChatServices {
  ports: WindowPorts;
  chats: Chats;
  sideChats: SideChats;
  intake: Intake;
}

function queueOf({ state }: Chat): ChatStatus["queue"] {
  return state.queue.flatMap(({ seq, prompt, note }) => {
    const text = prompt?.text ?? (note?.kind === "side-chat" ? note.text.replace(FINDING_HEADING, "") : undefined);
    return text === undefined
      ? []
      : { seq, kind: prompt ? "prompt" : "finding", text: oneLine(text, QUEUE_PREVIEW_CHARS) };
  });
}

/** The status is read for every frame, so the log is folded again only after an event that can change the answer. */
function trackChangedFiles(chat: Chat): () => string[] {
  let known: { seq: number; paths: string[] } | undefined;
  return () => {
    const { log } = chat;
    const paths =
      known && !log.range(known.seq + 1).some(({ type }) => FILE_EVENTS.has(type))
        ? known.paths
        : [...openSteps(chat.events())]
            .filter(([, steps]) => steps.some(({ before, after }) => before !== after))
            .map(([path]) => path);
    known = { seq: log.lastSeq, paths };
    return paths;
  };
}

/** What a side chat inherited never changes, so it is worked out once. */
function inheritanceOf({ chat: { log } }: SideChat): { inheritedTurns: number; inheritedDigest: boolean } {
  let inheritedTurns = 0;
  for (const event of log.backwards(log.inheritedCount)) {
    if (event.type !== "turn-start") continue;
    inheritedTurns = event.turn;
    break;
  }
  const own = log.range(log.inheritedCount + 1);
  const firstTurn = own.findIndex(({ type }) => type === "turn-start");
  const opening = firstTurn < 0 ? own : own.slice(0, firstTurn);
  return { inheritedTurns, inheritedDigest: opening.some((event) => event.type === "note" && event.kind === "digest") };
}

function parentEnded({ parent, chat }: SideChat): NonNullable<ChatStatus["side"]>["parentEnded"] {
  for (const event of parent.log.backwards()) {
    if (event.type === "turn-start" || event.time < chat.identity.createdAt || event.seq <= chat.log.inheritedCount)
      break;
    if (event.type === "turn-end") return event.reason;
  }
  return undefined;
}

/** A chat as webviews and the HTTP bridge follow it. */
export function feedOf(app: ChatServices, chat: Chat): FeedSource {
  const forked = app.sideChats.find(chat.id);
  const inheritance = lazy(() => forked && inheritanceOf(forked));
  const changedFiles = trackChangedFiles(chat);
  const sideStatus = (): ChatStatus["side"] => {
    const side = app.sideChats.find(chat.id);
    const inherited = inheritance();
    if (!side || !inherited) return undefined;
    const { parent } = side;
    const ended = parent.running ? undefined : parentEnded(side);
    return {
      ...inherited,
      parentId: parent.id,
      parentTitle: parent.state.title,
      parentStatus: app.chats.activityOf(parent.id),
      parentNeeds: parent.state.approvals[0] ? "approval" : parent.state.questions[0] && "answer",
      parentEnded: ended,
      access: side.mode(),
    };
  };
  const fromSettings = (): Pick<ChatStatus, "model" | "reasoning" | "access" | "side" | "problem"> => {
    try {
      return {
        model: chat.model,
        reasoning: chat.reasoning,
        access: chat.access,
        side: sideStatus(),
        problem: chat.turns.unsaved,
      };
    } catch (error) {
      return { model: "", reasoning: "default", access: "read-only", problem: failureOf(error) };
    }
  };
  const changes: Event<unknown>[] = [
    chat.turns.onChange,
    app.ports.settings.onDidChange,
    app.chats.onDidChangeWindow,
    app.sideChats.onDidLeave,
  ];
  if (forked) changes.push(forked.parent.turns.onChange, forked.parent.onEvent);
  return {
    id: chat.id,
    log: chat.log,
    live: chat.live,
    status() {
      const { title, usage, goal, tasks, approvals, questions, measured } = chat.state;
      const context = measured && {
        tokens: measured.tokens,
        window: chat.engine.contextWindow,
        promptTokens: measured.usage.inputTokens,
        cachedTokens: measured.usage.cacheReadTokens,
      };
      const running = app.chats.tasks.of(chat.id).filter(({ status }) => status === "running");
      const backgroundTasks = running.map(({ id, task }) => ({ id, task: oneLine(task, QUEUE_PREVIEW_CHARS) }));
      return {
        status: app.chats.activityOf(chat.id),
        title,
        usage,
        context,
        goal,
        tasks,
        backgroundTasks,
        changedFiles: changedFiles(),
        queue: queueOf(chat),
        approvals,
        questions,
        ...fromSettings(),
      };
    },
    onChange(listener) {
      const subscriptions = new DisposableStore();
      // Another window's changes are seen only by looking.
      subscriptions.add(app.chats.watch(chat));
      for (const event of changes) subscriptions.add(event(listener));
      return subscriptions;
    },
    onEnd: (listener) => app.chats.onDidEnd((id) => id === chat.id && listener(id)),
  };
}
