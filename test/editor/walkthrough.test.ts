import { expect, onTestFinished, test } from "vitest";
import { startEditor } from "../support/editor.ts";

// Guards the use of the editor's undocumented `welcome.markStepIncomplete`, which matters only in a fresh window.
test("Get Started opens our walkthrough at the first try", async () => {
  const editor = await startEditor();
  onTestFinished(() => editor.close());
  await editor.palette("Outrigger: Get Started");
  const step = editor.page.locator(".gettingStartedDetailsContent .step-title", { hasText: "Set up a model" });
  await expect.poll(() => step.isVisible()).toBe(true);
});
