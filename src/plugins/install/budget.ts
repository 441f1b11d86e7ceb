import { OutriggerError } from "../../base/errors.ts";
import { inMiB, PLUGIN_LIMITS } from "../protocol/limits.ts";

/** Counts what one plugin would put on disk, and throws as soon as that is too much. */
export class Budget {
  private entries = 0;
  private bytes = 0;

  constructor(private readonly label: string) {}

  addEntry(): void {
    if (++this.entries <= PLUGIN_LIMITS.files) return;
    throw new OutriggerError("too-large", `${this.label} has more than the limit of ${PLUGIN_LIMITS.files} files.`);
  }

  addBytes(count: number): void {
    this.bytes += count;
    if (this.bytes <= PLUGIN_LIMITS.unpackedBytes) return;
    const limit = inMiB(PLUGIN_LIMITS.unpackedBytes);
    throw new OutriggerError("too-large", `${this.label} is too large: its files are over the limit of ${limit}.`);
  }
}

export function checkArchiveSize(label: string, bytes: number): void {
  if (bytes <= PLUGIN_LIMITS.archiveBytes) return;
  const limit = inMiB(PLUGIN_LIMITS.archiveBytes);
  throw new OutriggerError("too-large", `${label} is too large: the limit for an archive is ${limit}.`);
}
