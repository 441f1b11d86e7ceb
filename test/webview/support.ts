import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { testApp } from "../support/fixture.ts";
import { startBrowser } from "./browser.ts";

/** One browser for a test file. Every view fails its test if it throws or asks for anything but its own files. */
export function useViews() {
  let browser: Awaited<ReturnType<typeof startBrowser>>;
  beforeAll(async () => {
    browser = await startBrowser();
  });
  afterAll(() => browser?.close());
  async function openView(world, options = {}) {
    const view = await browser.open(world, options);
    onTestFinished(async () => {
      await view.close();
      expect([...view.errors, ...view.foreign]).toEqual([]);
    });
    return view;
  }
  async function start({ view, ...options }: any = {}) {
    const world = await testApp(options);
    return { world, model: world.model, chat: world.chat, ...(await openView(world, view)) };
  }
  return { openView, start };
}

export const promptsOf = (chat): string[] =>
  chat.events().flatMap((event) => (event.type === "user" ? event.text : []));
