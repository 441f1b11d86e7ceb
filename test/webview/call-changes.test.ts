import { expect, test } from "vitest";
import { call } from "../support/scripted-model.ts";
import { useViews } from "./support.ts";

const { start } = useViews();

test("a command's few files are listed under it, and lead to their changes", async () => {
  const { world, model, page, send, see, texts, asked } = await start({ files: { "src/a.txt": "a", gone: "g" } });
  model.script(call("shell", { command: "echo >> src/a.txt; rm gone; echo n > '<b>new'" }), "Done.");
  await send("Go");
  await see(".answer", "Done.");
  expect(await texts(".call-changes .changed-name")).toEqual(["<b>new", "gone", "a.txt"]);
  await page.getByRole("button", { name: "Changed a.txt src" }).click();
  await expect.poll(() => asked).toContainEqual(["openDiff", { path: `${world.workspace}/src/a.txt` }]);
});

test("many files are one line that opens, and what cannot be undone says why", async () => {
  const { model, page, send, see, button } = await start({ files: { ".gitignore": "*.db" } });
  model.script(call("shell", { command: "seq 1200 | xargs touch; truncate -s 2M data.db" }), "Done.");
  await send("Go");
  await see(".answer", "Done.");
  expect(await page.locator(".call-changes li").count()).toBe(0);
  await page.getByRole("log").getByRole("button", { name: "1,200 files changed" }).click();
  await button("Show All in Changed Files").waitFor();
  expect(await page.locator(".call-changes li").count()).toBe(200);
  await button("Cannot be undone: data.db").click();
  await see(".not-covered li", "data.db is not covered, because git ignores it and it is larger than 1 MB.");
});

test("a background command's reports add up under its call, marked where they may be the user's", async () => {
  const { world, chat, see, texts } = await start();
  const { callId } = await world.callTool("shell", { command: "true" });
  const report = (certain: boolean, ...changes: string[]) => {
    const files = changes.map((text) => text.split(" ")).map(([status, name]) => ({ status, name, path: `/${name}` }));
    chat.record({ type: "call-changes", callId, certain, files, moreFiles: 0, notCovered: [], moreNotCovered: 0 });
  };
  report(true, "added temporary", "added kept");
  await see(".call-changes", "temporary");
  report(true, "deleted temporary", "modified kept");
  report(false, "modified notes");
  await see(".call-changes .modified", "maybe yours");
  expect(await texts(".call-changes .added .changed-name")).toEqual(["kept"]);
  expect(await texts(".call-changes .changed-name")).toEqual(["kept", "notes"]);
});
