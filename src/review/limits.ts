// What the ledger's copies may cost. The limits on one call's files are in `recorder.ts`.

/** Of one chat with its side chats. Past it, what commands change is named as not covered. */
export const MAX_CHAT_BYTES = 2 ** 30;
/** Of all chats. Past it, the copies of those that were idle longest are dropped. */
export const MAX_STORE_BYTES = 4 * 2 ** 30;
/** A chat's copies are dropped this long after its last change, keep or revert. */
export const KEEP_DAYS = 60;
/** A call that changes more files than this is one entry in a list of changes. */
export const MAX_UNGROUPED_FILES = 20;
