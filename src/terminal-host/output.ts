import { Emitter } from "../base/emitter.ts";
import { HeadTail } from "../base/head-tail.ts";
import { tail } from "../base/text.ts";
import { Transcript } from "../base/transcript.ts";
import { RESULT_SIZE } from "../protocol/terminal-host.ts";
import type { Log } from "./log.ts";
import { SecretFilter, type Secrets } from "./secrets.ts";

const RECENT = 2_000;

const emptyResult = (): HeadTail => new HeadTail(RESULT_SIZE.head, RESULT_SIZE.tail);

interface Reader {
  unread: HeadTail;
  /** The open text as this reader last saw it, less what has since settled unchanged. */
  seen: string;
}

/** How much of the start of `text` a reader has seen. A line that was redrawn counts as new. */
function overlap(seen: string, text: string): number {
  if (text.startsWith(seen)) return seen.length;
  if (seen.startsWith(text)) return text.length;
  let same = 0;
  while (seen[same] === text[same]) same++;
  return same === 0 ? 0 : text.lastIndexOf("\n", same - 1) + 1;
}

/** A process's output as text for the model: its log, and for each reader what is new. */
export class Output {
  readonly transcript = new Transcript((text) => this.settle(this.filter.push(text)));
  private readonly all = emptyResult();
  private readonly readers = new Map<string, Reader>();
  private readonly settled = new Emitter<string>();
  private readonly filter: SecretFilter;
  private lastSettled = "";

  constructor(
    secrets: Secrets,
    private readonly log: Log | undefined,
  ) {
    this.filter = new SecretFilter(secrets);
  }

  end(): void {
    this.transcript.end();
    this.settle(this.filter.end());
    this.log?.close();
  }

  take(name: string): string {
    const text = this.peek(name);
    this.readers.set(name, { unread: emptyResult(), seen: this.open });
    return text;
  }

  /** What `take` would return. */
  peek(name: string): string {
    const reader = this.reader(name);
    const result = reader.unread.clone();
    result.push(this.unseenOpen(reader));
    return result.toString();
  }

  /** The last lines, to show while it runs. */
  recent(): string {
    return tail(this.lastSettled + this.open, RECENT);
  }

  /** All that is kept. */
  whole(): string {
    return (this.log?.read() ?? this.all.toString()) + this.open;
  }

  /** Tells whether `text` has shown in what a reader has not seen, even where that is cut from its result. */
  watchFor(name: string, text: string): { found(): boolean; dispose(): void } {
    const reader = this.reader(name);
    let found = this.peek(name).includes(text);
    let carried = "";
    const listener = this.settled.event((piece) => {
      const fresh = carried + piece.slice(overlap(reader.seen, piece));
      found ||= fresh.includes(text);
      carried = fresh.slice(-text.length);
    });
    return { ...listener, found: () => found || (carried + this.unseenOpen(reader)).includes(text) };
  }

  private get open(): string {
    return this.filter.preview(this.transcript.open);
  }

  private reader(name: string): Reader {
    const reader = this.readers.get(name) ?? { unread: this.all.clone(), seen: "" };
    this.readers.set(name, reader);
    return reader;
  }

  private unseenOpen(reader: Reader): string {
    const { open } = this;
    return open.slice(overlap(reader.seen, open));
  }

  private settle(text: string): void {
    if (!text) return;
    this.settled.fire(text);
    this.all.push(text);
    this.log?.push(text);
    this.lastSettled = tail(text.length >= RECENT ? text : this.lastSettled + text, RECENT);
    for (const reader of this.readers.values()) {
      const known = overlap(reader.seen, text);
      reader.seen = known === text.length ? reader.seen.slice(known) : "";
      if (known < text.length) reader.unread.push(text.slice(known));
    }
  }
}
