import { expect, test } from "vitest";
import { call } from "../support/scripted-model.ts";
import { useViews } from "./support.ts";

const { start } = useViews();

async function showReply(text: string) {
  const view = await start();
  view.model.script(text);
  await view.send("Go");
  await view.see(".answer");
  return view;
}

test("tables, lists and code are rendered, and code is copied and inserted as written", async () => {
  const code = 'const a = "<b>&amp;";';
  const { see, texts, button, asked } = await showReply(
    `| A | B |\r\n|---|--:|\r\n| x<br>y | \`a\\|b\` |\r\n\r\n3. R&amp;D &amp;lt; &#38;lt; \\&lt;\n4. [x] done\n\n\`\`\`ts title=a\n${code}\n\`\`\``,
  );
  expect(await texts("td")).toEqual(["x\ny", "a|b"]);
  expect(await texts("ol[start='3'] li")).toEqual(["R&D &lt; &lt; &lt;", "done"]);
  await see(".syntax-keyword", "const");
  expect(await texts(".code-block code")).toEqual([code]);
  await button("Copy Code").click();
  await button("Insert at Cursor").click();
  await expect
    .poll(() => asked)
    .toEqual([
      ["copy", { text: code }],
      ["insert", { text: code }],
    ]);
});

test("files and web links open through the extension, and no other link is a link", async () => {
  const { page, asked, texts } = await showReply(
    [
      "At src/a.ts:3, `b.ts:7:2` and [notes](docs/notes.md#L9).",
      "[web](https://site.invalid/a?b=1&c=2) ![chart](https://site.invalid/c.png)",
      "[one](command:workbench.action.quit) [two](javascript:alert(1)) [three](vscode://x/y) <command:four>",
      "[five](COMMAND:x) [six](//site.invalid/x) [seven](data:text/html,x) [eight][r]\n\n[r]: command:y",
    ].join("\n\n"),
  );
  expect(await texts(".answer a")).toEqual(["src/a.ts:3", "b.ts:7:2", "notes", "web", "chart"]);
  expect(await texts(".answer [href]:not([href='#']), .answer img")).toEqual([]);
  for (const link of await page.getByRole("link").all()) await link.press("Enter");
  await expect
    .poll(() => asked)
    .toEqual([
      ["openFile", { path: "src/a.ts", line: 3 }],
      ["openFile", { path: "b.ts", line: 7 }],
      ["openFile", { path: "docs/notes.md", line: 9 }],
      ["openLink", { url: "https://site.invalid/a?b=1&c=2" }],
      ["openLink", { url: "https://site.invalid/c.png" }],
    ]);
});

test("markup stays text wherever a model or a file can put it", async () => {
  const markup = '<img src="https://site.invalid/x" onerror="window.ran=1"><iframe></iframe><style>*{}</style>';
  const { model, page, send, see, button, texts } = await start({ files: { "page.html": markup } });
  const calls = [
    ["read", { path: "page.html" }],
    [markup, { markup }],
    ["set_goal", { goal: markup }],
    ["write", { path: "copy.html", content: markup }],
  ];
  model.script({ text: markup, calls }, call("ask_user", { question: markup, options: [markup] }));
  model.script(`${markup}\n\n# ${markup}\n\n\`\`\`html\n${markup}\n\`\`\``);
  await send(markup);
  await see(".question .markdown", markup);
  await button(markup).click();
  await see(".answer .syntax-tag");
  for (const line of await page.locator(".fold-line").all()) await line.click();
  expect(await texts(".prompt, .preamble p, .answer :is(p, h1, pre), .goal")).toEqual(Array(6).fill(markup));
  await see(".tool .result", markup);
  await see(".tool .diff", markup);
  expect(await page.locator("#root :is(img, iframe, style, script, [onerror])").count()).toBe(0);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});
