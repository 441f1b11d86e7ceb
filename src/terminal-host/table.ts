import { randomInt } from "node:crypto";
import { join } from "node:path";
import { Emitter } from "../base/emitter.ts";
import { messageOf, OutriggerError } from "../base/errors.ts";
import { recordLaunch } from "../disk/launch-history.ts";
import { HELD_FOLDER } from "../protocol/held.ts";
import type { EndReason, HostEvent, LaunchSpec, Owner } from "../protocol/terminal-host.ts";
import { Guard } from "./guard/guard.ts";
import { HostedProcess } from "./hosted-process.ts";
import { Fifos } from "./pipes.ts";
import { Secrets } from "./secrets.ts";
import { endTree, pidsOf, startClock } from "./tree.ts";

/** Finished processes stay readable. Beyond these counts only their logs do, and first their screens go. */
const KEPT_FINISHED = 200;
const KEPT_SCREENS = 16;

/** Every process of one window, running or lately finished. */
export class ProcessTable {
  /** Starts every id, so that ids in stored chats stay unique across hosts. */
  readonly prefix = `${randomInt(10 * 36 ** 4, 36 ** 5).toString(36)}-`;
  readonly guard: Guard;
  private readonly processes = new Map<string, HostedProcess>();
  private readonly secrets = new Map<string, Secrets>();
  private readonly changedLive = new Emitter();
  readonly onDidChangeLive = this.changedLive.event;
  private readonly fifos: Fifos;
  private readonly recording = new Set<Promise<void>>();
  private readonly since = startClock();
  private count = 0;
  private starting = 0;

  constructor(
    folder: string,
    private readonly store: string,
    private readonly emit: (event: HostEvent) => void,
  ) {
    this.fifos = new Fifos(folder);
    this.guard = new Guard(join(store, HELD_FOLDER));
  }

  get all(): HostedProcess[] {
    return [...this.processes.values()];
  }

  get live(): HostedProcess[] {
    return this.all.filter(({ info }) => !info.end);
  }

  get(id: string): HostedProcess {
    const hosted = this.processes.get(id);
    if (!hosted) throw new OutriggerError("not-found", `There is no terminal or process ${id}.`);
    return hosted;
  }

  async launch(spec: LaunchSpec): Promise<HostedProcess> {
    if (this.live.length + this.starting >= spec.maxLive) {
      throw new OutriggerError(
        "too-many",
        `${spec.maxLive} terminals and commands are running, which is the limit. Stop one, or raise outrigger.terminal.maxLive.`,
      );
    }
    const hosted = new HostedProcess(`${this.prefix}${++this.count}`, spec, this.emit, this.secretsFor(spec.owner));
    this.starting++;
    try {
      if (spec.guard) await hosted.guardWith(this.guard, spec.guard);
      const failure = hosted.start(this.fifos);
      if (failure) await failure;
    } catch (error) {
      await hosted.guarding?.finish();
      throw new OutriggerError("launch-failed", `${spec.program} did not start: ${messageOf(error)}`);
    } finally {
      this.starting--;
    }
    this.processes.set(hosted.info.id, hosted);
    hosted.update({});
    this.changedLive.fire();
    void hosted.ended.then(() => this.finish(hosted));
    return hosted;
  }

  async remove(hosted: HostedProcess, reason: EndReason): Promise<void> {
    hosted.mute();
    await hosted.stop(reason);
    this.forget(hosted);
    await Promise.all(this.recording);
  }

  async endDetached(ids: string[]): Promise<boolean> {
    // Nothing outlives a command in bubblewrap, and what still runs is ended with all that it detached.
    const finished = ids.filter((id) => {
      const info = this.processes.get(id)?.info;
      return !info || (info.end && info.sandbox !== "bubblewrap");
    });
    const tree = { roots: [], marked: { prefix: finished.map((id) => `${id}.`), since: this.since } };
    if (finished.length === 0 || pidsOf(tree, true).length === 0) return false;
    await endTree(tree);
    return true;
  }

  async stopAll(reason: EndReason): Promise<void> {
    await Promise.all(
      this.all.map((hosted) => hosted.stop(reason, { spareDaemons: hosted.info.owner.kind === "user" })),
    );
    await Promise.all(this.recording);
  }

  forgetSecrets({ kind, id }: Owner): void {
    this.secrets.delete(`${kind}:${id}`);
  }

  /** What one command of a chat or plugin was told, the next may print. */
  private secretsFor({ kind, id }: Owner): Secrets {
    if (kind === "user") return new Secrets();
    const shared = this.secrets.get(`${kind}:${id}`) ?? new Secrets();
    this.secrets.set(`${kind}:${id}`, shared);
    return new Secrets(shared);
  }

  private finish(hosted: HostedProcess): void {
    hosted.update({});
    const recorded = recordLaunch(this.store, hosted.info)
      // The history is a convenience: a full disk must not end the host.
      .catch(() => {})
      .finally(() => this.recording.delete(recorded));
    this.recording.add(recorded);
    this.freeIfClosed(hosted);
    // Once the window has its answer.
    setImmediate(() => this.tidy());
  }

  private tidy(): void {
    this.changedLive.fire();
    const finished = this.all
      .filter(({ info }) => info.end && !info.tab && !info.notify)
      .sort((a, b) => (a.info.end?.at ?? 0) - (b.info.end?.at ?? 0));
    for (const old of finished.slice(0, -KEPT_SCREENS)) old.dropScreen();
    for (const old of finished.slice(0, -KEPT_FINISHED)) this.forget(old);
  }

  /** Nothing is recorded of the user's terminals, so one that has ended and lost its tab is only a row in a list. */
  freeIfClosed(hosted: HostedProcess): void {
    const { owner, end, tab } = hosted.info;
    if (owner.kind === "user" && end && !tab) this.forget(hosted, true);
  }

  private forget(hosted: HostedProcess, listed?: boolean): void {
    hosted.detach();
    hosted.dropScreen();
    if (this.processes.delete(hosted.info.id)) this.emit({ event: "removed", id: hosted.info.id, listed });
  }
}
