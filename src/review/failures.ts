import { messageOf, OutriggerError } from "../base/errors.ts";

/** For a failure of the ledger's own storage in `folder`. Our own errors pass as they are. */
export function storeFailed(error: unknown, folder: string): OutriggerError {
  if (error instanceof OutriggerError) return error;
  const message = `The copy that an undo needs cannot be saved (${messageOf(error)}). Free some space or make ${folder} writable.`;
  return new OutriggerError("store-failed", message, { cause: error });
}
