import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { abortable, type Deferred, deferred } from "../../base/async.ts";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import type { Methods, Reply, Request, Setup } from "./messages.ts";

const CLOSE_MS = 500;

/** The extension host's end of a `Comparer`. */
export class Thread {
  private readonly waiting = new Map<number, Deferred<unknown>>();
  private lastId = 0;
  private failure: OutriggerError | undefined;

  private constructor(private readonly worker: Worker) {
    worker.on("message", (reply: Reply) => {
      const waiter = this.waiting.get(reply.id);
      this.waiting.delete(reply.id);
      if (this.waiting.size === 0) worker.unref();
      if ("error" in reply) waiter?.reject(new OutriggerError(reply.error.code, reply.error.message));
      else waiter?.resolve(reply.value);
    });
    worker.on("error", (error) => this.fail(messageOf(error)));
    worker.on("exit", () => this.fail("its thread has ended"));
  }

  static start(distDir: string, setup: Setup): Thread {
    return new Thread(new Worker(join(distDir, "checkpoints.js"), { workerData: setup, execArgv: [] }));
  }

  ask<Name extends keyof Methods>(
    method: Name,
    ...[argument]: Parameters<Methods[Name]>
  ): Promise<Awaited<ReturnType<Methods[Name]>>> {
    if (this.failure) return Promise.reject(this.failure);
    const waiter = deferred<unknown>();
    this.waiting.set(++this.lastId, waiter);
    this.worker.ref();
    this.worker.postMessage({ id: this.lastId, method, argument } satisfies Request);
    return waiter.promise as Promise<Awaited<ReturnType<Methods[Name]>>>;
  }

  /** Also in the middle of a walk. Node closes the thread's files and watchers, and git ends with its input. */
  async end(): Promise<void> {
    await abortable(this.ask("close"), AbortSignal.timeout(CLOSE_MS)).catch(() => {
      // It is busy or has crashed.
    });
    await this.worker.terminate();
  }

  private fail(message: string): void {
    this.failure ??= new OutriggerError("crashed", message);
    for (const waiter of this.waiting.values()) waiter.reject(this.failure);
    this.waiting.clear();
  }
}
