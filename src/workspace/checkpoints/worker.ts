// The entry of the thread that looks at the files.
import { parentPort, workerData } from "node:worker_threads";
import { codeOf, messageOf } from "../../base/errors.ts";
import { Comparer } from "./comparer.ts";
import type { Reply, Request, Setup } from "./messages.ts";

const comparer = new Comparer(workerData as Setup);

parentPort?.on("message", async ({ id, method, argument }: Request) => {
  let reply: Reply;
  try {
    reply = { id, value: await comparer[method](argument as never) };
  } catch (error) {
    reply = { id, error: { code: codeOf(error) ?? "internal", message: messageOf(error) } };
  }
  // Handed over, a large file is not copied on the extension host's time. Small ones share their memory with others.
  const large =
    "value" in reply && reply.value instanceof Uint8Array && reply.value.length > Buffer.poolSize && reply.value;
  parentPort?.postMessage(reply, large ? [large.buffer as ArrayBuffer] : []);
});
