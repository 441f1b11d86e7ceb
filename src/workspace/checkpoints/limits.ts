import { MAX_COVERED_FILE_BYTES, MAX_COVERED_FILES } from "../../review/recorder.ts";

const MB = 1024 * 1024;

export const LIMITS = {
  fileBytes: MAX_COVERED_FILE_BYTES,
  /** Settings and keys are small. A larger ignored file is most likely data that a program made. */
  ignoredFileBytes: MB,
  /** Copies of what git does not hold, for one workspace. */
  copiedBytes: 1024 * MB,
  /** Each file that is followed costs up to 1.5 kB of memory. */
  files: 500_000,
  /** Watched folders. By default a share of what the system allows. */
  watches: undefined as number | undefined,
  changes: MAX_COVERED_FILES,
  /** A command waits this long for its checkpoint, and then runs without one. */
  waitMs: 60_000,
};

export type Limits = typeof LIMITS;

export const megabytes = (bytes: number): string => `${Number((bytes / MB).toPrecision(4))} MB`;
