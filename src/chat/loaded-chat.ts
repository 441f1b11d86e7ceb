import type { Disposable } from "../base/disposable.ts";
import type { LogFile } from "../chat-log/log-file.ts";
import type { Chat } from "./chat.ts";

/** How often a chat that is watched, or runs in another window, is read again. */
const FOLLOW_MS = 500;

/** A chat in memory, kept in step with its file, which other windows write to as well. */
export class LoadedChat implements Disposable {
  /** Another window runs the chat. */
  elsewhere = false;
  private watchers = 0;
  private timer: NodeJS.Timeout | undefined;
  private disposed = false;

  constructor(
    readonly chat: Chat,
    /** Absent for a side chat. */
    public file: LogFile | undefined,
    private readonly onMoved: () => void,
  ) {}

  /** Until it is disposed, what another window does in the chat is read as it happens. */
  watch(): Disposable {
    this.follow(1);
    return { dispose: () => this.follow(-1) };
  }

  /** Reads what another window wrote, and closes what it left open if it died. */
  catchUp(): void {
    const { chat, file } = this;
    if (!file || chat.log.held) return;
    let elsewhere = false;
    try {
      elsewhere = file.busy;
      chat.log.accept(file.readMore());
      if (!elsewhere) chat.turns.recover();
    } catch {
      // What was read stays readable. The next prompt meets the same failure and reports it.
    }
    if (elsewhere === this.elsewhere) return;
    this.elsewhere = elsewhere;
    this.follow(0);
    this.onMoved();
  }

  dispose(): void {
    this.disposed = true;
    this.follow(0);
  }

  private follow(moreWatchers: number): void {
    this.watchers += moreWatchers;
    clearInterval(this.timer);
    const wanted = !this.disposed && (this.elsewhere || this.watchers > 0);
    this.timer = wanted ? setInterval(() => this.catchUp(), FOLLOW_MS).unref() : undefined;
  }
}
