import { onTestFinished } from "vitest";
import { startApp } from "./app.ts";

/** `startApp`, closed when the test ends. */
export async function testApp(options = {}) {
  const world = await startApp(options);
  onTestFinished(() => world.close());
  return world;
}

/** A model step that answers only once the test lets it. */
export function heldStep() {
  let release!: (step) => void;
  let arrive!: (body) => void;
  const answer = new Promise<any>((resolve) => (release = resolve));
  const arrived = new Promise<any>((resolve) => (arrive = resolve));
  const step = (body) => {
    arrive(body);
    return answer;
  };
  return { step, arrived, release };
}

export const eventsOf = (chat, type: string) => chat.events().filter((event) => event.type === type);
