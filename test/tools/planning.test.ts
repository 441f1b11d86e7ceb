import { expect, test } from "vitest";
import { eventsOf, heldStep, testApp } from "../support/fixture.ts";
import { call, lastText, textOf } from "../support/scripted-model.ts";

const isTask = (body) => textOf(body.messages[0]).includes("You are a background task");

test("a question waits for the user, and the model gets the answer", async () => {
  const { chat, model } = await testApp();
  model.script(call("ask_user", { question: "Which port?", options: ["80", "8080"] }), "Using it.");
  const turn = chat.send({ text: "Serve it" });
  await expect.poll(() => chat.state.questions.length).toBe(1);
  expect(chat.replies.answer(chat.state.questions[0].questionId, "8080")).toBe(true);
  expect((await turn).reply).toBe("Using it.");
  expect(model.results()).toEqual(["The user answered: 8080"]);
});

test("the goal and the tasks survive a reload", async () => {
  const world = await testApp();
  await world.callTool("set_goal", { goal: "Ship it" });
  await world.callTool("set_tasks", { tasks: [{ text: "Build", status: "done" }, { text: "Test" }] });
  await world.reload();
  expect(world.chat.state.goal).toBe("Ship it");
  expect(world.chat.state.tasks.map(({ status }) => status)).toEqual(["done", "pending"]);
});

test("a background task starts with an empty context and wakes its parent with the report", async () => {
  const { chat, model } = await testApp();
  const child = heldStep();
  model.script(call("start_task", { task: "Count the files" }));
  model.fallback = (body) => (isTask(body) ? child.step(body) : `Heard: ${lastText(body)}`);
  await chat.send({ text: "A secret of the parent" });
  const request = await child.arrived;
  expect(JSON.stringify(request)).not.toContain("A secret of the parent");
  expect(request.tools.map((tool) => tool.function.name)).not.toContain("start_task");
  child.release("There are 7.");
  await expect.poll(() => eventsOf(chat, "turn-end").length).toBe(2);
  expect(eventsOf(chat, "assistant").at(-1).parts[0].text).toMatch(/completed\nThere are 7\./);
});

test("Stop also ends background tasks, without waking the chat", async () => {
  const { app, chat, model } = await testApp();
  const child = heldStep();
  model.script(call("start_task", { task: "Take long" }));
  model.fallback = (body) => (isTask(body) ? child.step(body) : "Started.");
  await chat.send({ text: "Go" });
  await child.arrived;
  await chat.stop();
  await app.chats.tasks.of(chat.id)[0].done;
  expect(app.chats.tasks.of(chat.id)[0].status).toBe("cancelled");
  expect(eventsOf(chat, "turn-start")).toHaveLength(1);
});
