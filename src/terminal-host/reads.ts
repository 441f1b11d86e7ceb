import { delay } from "../base/async.ts";
import type { HostEvent, Reading, ReadRequest } from "../protocol/terminal-host.ts";
import type { HostedProcess } from "./hosted-process.ts";
import { listeningPorts } from "./network/sockets.ts";
import { pidsOf } from "./tree.ts";

const PROGRESS_EVERY_MS = 150;
/** A program has answered its input once it has been silent this long. */
const SETTLED_MS = 150;
const MAX_SETTLE_MS = 1_500;

interface Wait {
  id: string;
  reader: string;
  /** `taken` is false when nobody is left to get the result, so that its output stays unread. */
  end(taken: boolean): void;
}

/** Readers that wait for a process to print something or to end. */
export class Reads {
  private readonly waits = new Set<Wait>();
  private readonly lastScreens = new WeakMap<HostedProcess, Map<string, string>>();

  constructor(
    private readonly emit: (event: HostEvent) => void,
    private readonly findServers: () => Promise<void>,
  ) {}

  read(hosted: HostedProcess, request: ReadRequest): Promise<Reading> {
    const { id, reader, waitMs, until } = request;
    const { output, info } = hosted;
    const watch = until ? output?.watchFor(reader, until) : undefined;
    const matched = (): boolean =>
      until !== undefined &&
      Boolean(watch?.found() || (output?.transcript.fullScreen && hosted.view().text.includes(until)));
    const isOver = (): unknown => info.end || matched() || (request.untilPrompt && info.waiting === "input");

    return new Promise((resolve, reject) => {
      let progress: NodeJS.Timeout | undefined;
      const showProgress = (): void => {
        progress ??= setTimeout(() => {
          progress = undefined;
          const text = output?.transcript.fullScreen ? hosted.view().text : (output?.recent() ?? "");
          this.emit({ event: "progress", id, text });
        }, PROGRESS_EVERY_MS);
      };
      const wait: Wait = {
        id,
        reader,
        end: (taken) => {
          this.waits.delete(wait);
          listener.dispose();
          watch?.dispose();
          clearTimeout(timer);
          clearTimeout(progress);
          if (request.notify && !info.end && !hosted.muted) hosted.update({ notify: true });
          if (!taken) return reject(new Error("The window has gone."));
          resolve(this.take(hosted, reader, matched()));
        },
      };
      this.waits.add(wait);
      const timer = setTimeout(() => wait.end(true), waitMs);
      const listener = hosted.onActivity(() => (isOver() ? wait.end(true) : showProgress()));
      // What it printed before this wait began is progress too.
      showProgress();
      if (waitMs === 0 || isOver()) wait.end(true);
    });
  }

  /** What is new for a reader, now. */
  private async take(hosted: HostedProcess, reader: string, matched: boolean): Promise<Reading> {
    // Whoever reads that a server is up can connect to it.
    if (hosted.info.membership && !hosted.info.end) await this.findServers();
    if (hosted.info.end && reader === hosted.info.owner.id) hosted.info.notify = false;
    const info = { ...hosted.info };
    const text = hosted.output?.take(reader) ?? "";
    const screen = this.changedScreen(hosted, reader);
    const isolated = !info.end && info.sandbox === "bubblewrap" && !info.network && !info.proxied;
    const pids = isolated ? pidsOf(hosted.tree) : [];
    return { info, text, screen, matched, privatePorts: await listeningPorts(pids) };
  }

  release(id: string, reader: string): void {
    for (const wait of this.waits) if (wait.id === id && wait.reader === reader) wait.end(true);
  }

  abandonAll(): void {
    for (const wait of this.waits) wait.end(false);
  }

  private changedScreen(hosted: HostedProcess, reader: string): Reading["screen"] {
    if (!hosted.info.pty || !hosted.output?.transcript.fullScreen) return undefined;
    const view = hosted.view();
    const shown = this.lastScreens.get(hosted) ?? new Map<string, string>();
    this.lastScreens.set(hosted, shown);
    if (shown.get(reader) === view.text) return undefined;
    shown.set(reader, view.text);
    return view;
  }
}

/** Waits until a program has had its say after some input. */
export async function settled(hosted: HostedProcess): Promise<void> {
  const deadline = performance.now() + MAX_SETTLE_MS;
  let active = true;
  const listener = hosted.onActivity(() => {
    active = true;
  });
  while (active && !hosted.info.end && performance.now() < deadline) {
    active = false;
    await delay(SETTLED_MS);
  }
  listener.dispose();
}
