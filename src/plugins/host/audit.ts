import { appendFile, mkdir, rename, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { serial } from "../../base/async.ts";
import { unlessMissing } from "../../disk/files.ts";
import { PLUGIN_LIMITS } from "../protocol/limits.ts";

export type Decision = "allowed" | "refused" | "invalid";

/** Like calls within this time share one line, so that a busy plugin costs one write a second. */
const FLUSH_MS = 1000;

/** What a plugin asked of the host, and the decision. It never holds an argument or a result. */
export class AuditLog {
  private readonly waiting = new Map<string, { time: number; method: string; decision: Decision; count: number }>();
  private readonly inOrder = serial();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly file: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  record(method: string, decision: Decision): void {
    const key = `${method} ${decision}`;
    const entry = this.waiting.get(key);
    if (entry) entry.count++;
    else this.waiting.set(key, { time: Date.now(), method, decision, count: 1 });
    this.timer ??= setTimeout(() => void this.flush(), FLUSH_MS).unref();
  }

  flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const lines = [...this.waiting.values()].map(
      ({ time, ...entry }) => `${JSON.stringify({ version: 1, time: new Date(time).toISOString(), ...entry })}\n`,
    );
    this.waiting.clear();
    return this.inOrder(() => this.append(lines.join(""))).catch(this.onError);
  }

  private async append(text: string): Promise<void> {
    if (text === "") return;
    const size = (await unlessMissing(stat(this.file)))?.size;
    if (size === undefined) await mkdir(dirname(this.file), { recursive: true });
    else if (size > PLUGIN_LIMITS.auditBytes) await rename(this.file, `${this.file}.1`);
    await appendFile(this.file, text, { mode: 0o600 });
  }
}
