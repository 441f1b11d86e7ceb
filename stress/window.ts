// A window that is about to be killed. It runs one turn, and prints each event once the log has taken it.
import { writeSync } from "node:fs";
import { startApp } from "../test/support/app.ts";

const { base, chatId, settings } = JSON.parse(process.argv[2]);
const { app } = await startApp({ base, settings });
const chat = await app.chats.openOrCreate(chatId);
chat.onEvent(({ seq, type }) => writeSync(1, `${seq} ${type}\n`));
await chat.send({ text: "Do the next round." });
