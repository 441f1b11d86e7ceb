import { setImmediate as nextTurn } from "node:timers/promises";

/** The extension host serves every extension, so long work lets go of it this often. */
const SLICE_MS = 8;

let sliceStart: number | undefined;

/** Awaited between the steps of long work. Lets other work run once this turn of the event loop has had its slice. */
export async function pace(): Promise<void> {
  if (sliceStart === undefined) {
    sliceStart = performance.now();
    setImmediate(() => {
      sliceStart = undefined;
    });
  } else if (performance.now() - sliceStart > SLICE_MS) {
    await nextTurn();
    await pace();
  }
}
