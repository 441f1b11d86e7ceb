import { computed } from "@preact/signals";
import { Component, type VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.ts";
import {
  activity,
  events,
  following,
  hasEarlier,
  isSide,
  prependPage,
  progress,
  replyKey,
  status,
  streamed,
} from "../chat.ts";
import { Button, Icon, IconButton } from "../controls.tsx";
import { perform, sessionId } from "../host.ts";
import { Offscreen, Viewport, watchWithin } from "../offscreen.tsx";
import { CallChanges } from "./call-changes.tsx";
import { EventRow } from "./event-row.tsx";
import { Find } from "./find.tsx";
import { Reply } from "./messages.tsx";
import { isBoundary, partsText, type Row, rowsOf } from "./rows.ts";
import { followEnd } from "./scrolling.ts";
import { SelectionAction } from "./selection-action.tsx";
import { ToolCallRow } from "./tool-call.tsx";
import { Welcome } from "./welcome.tsx";

const isQuiet = computed(() => !streamed.value.text && !streamed.value.reasoning && progress.value.size === 0);

const inheritedNothing = computed(() => status.value?.side?.inheritedTurns === 0 && !status.value.side.inheritedDigest);

/** Shown when nothing else shows that the turn goes on. */
function Working(): VNode | null {
  const elsewhere = activity.value === "elsewhere";
  return elsewhere || (activity.value === "running" && isQuiet.value) ? (
    <div class="notice working">
      <Icon name="loading" />
      <span>{elsewhere ? "Working in another window" : "Working"}</span>
    </div>
  ) : null;
}

function wordsOf(row: Row): string {
  if (row.kind === "reply") return row.event ? partsText(row.event, "text") : "";
  return row.kind === "event" && "text" in row.event ? row.event.text : "";
}

function contentOf(row: Row, latest: boolean): VNode {
  if (row.kind === "call") {
    return (
      <>
        <ToolCallRow id={row.key} call={row.call} result={row.result} />
        {row.changes && <CallChanges id={row.key} events={row.changes} />}
      </>
    );
  }
  return row.kind === "reply" ? <Reply id={row.key} event={row.event} /> : <EventRow row={row} latest={latest} />;
}

/** Rows are made anew for each event, and what they are made of is not. */
const sourceOf = (row: Row): object | undefined => (row.kind === "call" ? (row.result ?? row.call) : row.event);
const lastChangeOf = (row: Row): object | undefined => (row.kind === "call" ? row.changes?.at(-1) : undefined);

class RowView extends Component<{ row: Row; latest: boolean }, { error?: unknown }> {
  /** One bad event in a stored chat must not blank the whole view. */
  override componentDidCatch(error: unknown): void {
    this.setState({ error });
  }

  override shouldComponentUpdate({ row, latest }: RowView["props"], { error }: RowView["state"]): boolean {
    const { props, state } = this;
    const sameRow =
      sourceOf(row) === sourceOf(props.row) &&
      lastChangeOf(row) === lastChangeOf(props.row) &&
      row.inherited === props.row.inherited;
    return !sameRow || latest !== props.latest || error !== state.error;
  }

  render({ row, latest }: RowView["props"], { error }: RowView["state"]): VNode {
    if (error) return <div class="notice warning">This part of the chat cannot be shown: {messageOf(error)}</div>;
    return (
      <Offscreen class={row.inherited ? "row inherited" : "row"} text={wordsOf(row)} growing={!sourceOf(row)}>
        {() => contentOf(row, latest)}
      </Offscreen>
    );
  }
}

/** Returns a function that adds the page before, leaving what is on screen where it is. */
function useEarlier(scroller: HTMLElement | null): () => Promise<void> {
  const loading = useRef(false);
  const anchor = useRef<{ element: Element; top: number } | undefined>(undefined);
  useLayoutEffect(() => {
    if (anchor.current) scroller?.scrollBy(0, anchor.current.element.getBoundingClientRect().top - anchor.current.top);
    anchor.current = undefined;
  });
  return async () => {
    const [first] = events.value;
    if (!first || loading.current) return;
    loading.current = true;
    const page = await perform("earlier", { beforeSeq: first.seq });
    loading.current = false;
    if (!page || events.value[0] !== first) return;
    const element = scroller?.querySelector(".row");
    anchor.current = element ? { element, top: element.getBoundingClientRect().top } : undefined;
    following.value = false;
    prependPage(page);
  };
}

function Floating({ scroller }: { scroller: Element }): VNode {
  const toEnd = (): void => {
    following.value = true;
  };
  return (
    <div class="floating">
      {!isSide.value && <SelectionAction within={scroller} />}
      {!following.value && <IconButton icon="arrow-down" label="Scroll to the End" onClick={toEnd} />}
    </div>
  );
}

export function Transcript(): VNode {
  const [scroller, setScroller] = useState<HTMLElement | null>(null);
  const watch = useMemo(() => (scroller ? watchWithin(scroller) : undefined), [scroller]);
  const loadEarlier = useEarlier(scroller);
  const nearTop = (): void => {
    // What a side chat inherited is shown only on request.
    if (hasEarlier.value && !isBoundary(events.value[0])) void loadEarlier();
  };
  useLayoutEffect(() => (scroller ? followEnd(scroller, nearTop) : undefined), [scroller]);

  const rows = rowsOf(events.value, replyKey);
  const lastTurn = events.value.findLast(({ type }) => type === "turn-start")?.seq ?? 0;
  const atFork = isBoundary(events.value[0]);
  const shown = atFork ? rows.slice(1) : rows;
  return (
    <div class="transcript">
      <div ref={setScroller} class="scroller" role="log" aria-label="Conversation" aria-live="off" tabIndex={0}>
        <div class="rows">
          {hasEarlier.value && !(atFork && inheritedNothing.value) && (
            <div class="earlier">
              <Button kind="quiet" icon="history" onClick={loadEarlier}>
                {atFork ? "Show Inherited Messages" : "Show Earlier Messages"}
              </Button>
            </div>
          )}
          <Viewport.Provider value={watch} key={sessionId.value}>
            {shown.map((row) => (
              <RowView key={row.key} row={row} latest={row.kind === "event" && row.event.seq > lastTurn} />
            ))}
          </Viewport.Provider>
          <Working />
          {shown.length === 1 && lastTurn === 0 && <Welcome />}
        </div>
      </div>
      {scroller && <Find within={scroller} />}
      {scroller && <Floating scroller={scroller} />}
    </div>
  );
}
