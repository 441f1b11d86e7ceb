import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { writeFiles } from "../../support/app.ts";
import { SAVED_AS, workspaceWith } from "./support.ts";

const RULES = "# Règles\n\nUse tabs.\n";

async function systemPromptWith(files, prepare = (_world) => {}) {
  const world = await workspaceWith(files);
  prepare(world);
  await world.chat.send({ text: "Hi" });
  const notices = world.chat.events().filter(({ type }) => type === "notice");
  return { system: world.model.requests[0].messages[0].content, notices: notices.map(({ text }) => text) };
}

it.each(Object.entries(SAVED_AS))("gives the model an AGENTS.md saved as %s", async (_, save) => {
  expect((await systemPromptWith({ "AGENTS.md": save(RULES) })).system).toContain(`">\n${RULES}</instructions>`);
});

it("takes CLAUDE.md only where there is no AGENTS.md, in any letter case", async () => {
  expect((await systemPromptWith({ "Claude.md": "Second choice." })).system).toContain("Second choice.");
  const { system } = await systemPromptWith({ "agents.MD": "First choice.", "CLAUDE.md": "Second choice." });
  expect([system.includes("First choice."), system.includes("Second choice.")]).toEqual([true, false]);
});

it("says so when the file's encoding would be a guess", async () => {
  const { notices } = await systemPromptWith({ "AGENTS.md": Buffer.from(RULES, "latin1") });
  expect(notices).toEqual([expect.stringMatching(/AGENTS.md is not UTF-8 text. Save it as UTF-8/)]);
});

it("does not follow a link out of the workspace", async () => {
  const { system, notices } = await systemPromptWith({}, ({ home, path }) => {
    writeFiles(home, { diary: "made-up secret" });
    symlinkSync(join(home, "diary"), path("AGENTS.md"));
  });
  expect(system).not.toContain("made-up secret");
  expect(notices).toEqual([expect.stringContaining("outside the workspace")]);
});

it("gives nested instructions once, with the first result from their folder", async () => {
  const files = { "AGENTS.md": "Top rule.", "web/AGENTS.md": "Web rule.", "web/ui/a": "a", "web/b": "b", "api/c": "c" };
  const world = await workspaceWith(files);
  world.model.script({ calls: ["api/c", "web/ui/a", "web/b"].map((path) => ["read", { path }]) }, "Done.");
  await world.chat.send({ text: "Go" });
  await world.edit("web/b", "b", "B");
  const results = world.model.results();
  expect(results.join().match(/(Top|Web) rule/g)).toEqual(["Web rule"]);
  expect(results[0]).toBe("1\tc");
});

it("gives no nested instructions in a workspace that is not trusted", async () => {
  const world = await workspaceWith({ "web/AGENTS.md": "Web rule.", "web/a": "a" });
  world.ports.workspace.trusted = () => false;
  expect((await world.callTool("read", { path: "web/a" })).text).toBe("1\ta");
});
