// A process that races others for a lock. It obeys one message at a time and answers each.
import { type Lock, tryLock } from "../../src/disk/file-lock.ts";

export type Order = { take: string; at: number } | "release";

let lock: Lock | undefined;
process.on("message", (order: Order) => {
  if (order === "release") lock?.release();
  else while (performance.timeOrigin + performance.now() < order.at);
  lock = order === "release" ? undefined : tryLock(order.take);
  process.send?.(lock !== undefined);
});
