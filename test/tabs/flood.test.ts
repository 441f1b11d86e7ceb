import { expect, onTestFinished, test, vi } from "vitest";
import { Screen } from "../../src/terminal-host/screen.ts";
import { Viewer } from "../../src/terminal-host/viewer.ts";

const FLOOD = "y\r\n".repeat(10_000);

/** A tab that is still drawing the start of a flood, with more of it waiting. */
function flooded() {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const screen = new Screen({ cols: 80, rows: 24 }, 100, { title() {}, bell() {} });
  const draws: string[] = [];
  const viewer = new Viewer(screen, { draw: (text) => draws.push(text), reply() {} });
  const print = (text: string) => viewer.push(text, screen.write(text));
  print(FLOOD);
  print(FLOOD);
  draws.length = 0;
  return { viewer, print, draws };
}

test("a flood is drawn ten times a second, however fast the tab is", () => {
  const { viewer, print, draws } = flooded();
  for (let ms = 0; ms < 1_050; ms++) {
    print(FLOOD);
    viewer.acknowledge();
    vi.advanceTimersByTime(1);
  }
  expect(draws).toHaveLength(10);
});

test("the end of a flood is drawn as soon as it pauses", () => {
  const { viewer, print, draws } = flooded();
  viewer.acknowledge();
  print("$ ");
  vi.advanceTimersByTime(4);
  expect(draws).toEqual([expect.stringMatching(/y\r\n\$ $/)]);
  expect(vi.getTimerCount()).toBe(0);
});

test("after Ctrl+C the prompt does not wait for the tab's confirmation", () => {
  const { viewer, print, draws } = flooded();
  viewer.hurry();
  print("^C\r\n\x1b[?2004h$ ");
  expect(draws.join("")).toContain("$ ");
});
