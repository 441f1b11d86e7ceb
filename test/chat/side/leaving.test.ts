import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { KEPT_IDLE } from "../../../src/chat/loaded-chats.ts";
import { eventsOf, testApp } from "../../support/fixture.ts";

test("a side chat that is closed and reopened has its images, also after a reload", async () => {
  const world = await testApp();
  const { sideChats } = world.app;
  const images = [{ mediaType: "image/png", data: Buffer.from("a picture").toString("base64") }];
  const side = sideChats.fork(world.chat);
  sideChats.keepScratchCopy(side);
  await side.chat.send({ text: "Look", images });
  await sideChats.close(side.id);
  expect(readdirSync(join(world.storage, "side-chats"))).toEqual([]);

  const reopened = await sideChats.reopen();
  sideChats.keepScratchCopy(reopened);
  const pictureIn = ({ chat }) => eventsOf(chat, "user")[0].images[0].data;
  expect(pictureIn(reopened)).toBe(images[0].data);
  await world.reload();
  expect(pictureIn(await world.app.sideChats.get(side.id))).toBe(images[0].data);
});

test("a close that comes just after a promotion leaves the chat alone", async () => {
  const { app, chat } = await testApp();
  const side = app.sideChats.fork(chat);
  app.sideChats.keepScratchCopy(side);
  const closing = () => app.sideChats.get(side.id).then(({ id }) => app.sideChats.close(id));
  const [promoted] = await Promise.all([app.sideChats.promote(side.id), closing()]);
  expect(app.chats.find(side.id)).toBe(promoted);
  expect((await promoted.send({ text: "Go on" })).reason).toBe("completed");
});

test("a late close of a promoted chat leaves its own side chats open", async () => {
  const { app, chat } = await testApp();
  const promoted = await app.sideChats.promote(app.sideChats.fork(chat).id);
  const child = app.sideChats.fork(promoted);
  await app.sideChats.close(promoted.id);
  expect(app.sideChats.find(child.id)).toBe(child);
});

test("a side chat that no view shows can be promoted after many other chats were used", async () => {
  const { app, chat } = await testApp();
  const side = app.sideChats.fork(chat);
  for (let index = 0; index < KEPT_IDLE * 2; index++) app.chats.create({ title: `Chat ${index}` });
  const promoted = await app.sideChats.promote(side.id);
  expect(app.chats.find(side.id)).toBe(promoted);
  expect((await promoted.send({ text: "Go on" })).reason).toBe("completed");
});
