// A window that is about to be killed. It edits, rewinds and undoes the rewind, round and round.
import { writeSync } from "node:fs";
import { join } from "node:path";
import { reviewWorld } from "./review-world.ts";

const world = reviewWorld(process.argv[2]);
const [{ ledger, review }] = world.windows;
const author = { chatId: "main", callId: "", title: "Edit" };
for (let round = 0; ; round++) {
  for (const name of ["big", "small", "made/new"]) {
    const line = Buffer.from(`agent ${process.pid} ${round}\n`);
    await ledger.edit(author, join(world.workspace, name), async ({ bytes }) => Buffer.concat([line, bytes ?? line]));
  }
  const { id } = await review.rewind(world.chats.main, 1);
  await review.redo(world.chats.main, id);
  await review.keepAll(world.chats.main);
  writeSync(1, "round\n");
}
