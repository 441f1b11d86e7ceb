import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import * as vscode from "vscode";

/** Where the message box will be. */
const EARLY_BOX = `body>textarea{position:fixed;inset:auto 12px 28px;box-sizing:border-box;width:calc(100% - 24px);height:72px;padding:8px 10px;resize:none;outline:0;border-radius:6px;border:1px solid var(--vscode-focusBorder);background:var(--vscode-input-background);color:var(--vscode-input-foreground);font:inherit}`;

let boot: string | undefined;

/** Loads the chat bundle into a webview. The page can run that bundle and can request nothing else. */
export function loadChatPage(webview: vscode.Webview, extensionUri: vscode.Uri, kind: "main" | "side"): void {
  const folder = vscode.Uri.joinPath(extensionUri, "dist", "webview");
  const address = (name: string): vscode.Uri => webview.asWebviewUri(vscode.Uri.joinPath(folder, name));
  const nonce = randomBytes(16).toString("base64");
  boot ??= readFileSync(vscode.Uri.joinPath(folder, "boot.js").fsPath, "utf8");
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource} 'nonce-${nonce}'`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [folder] };
  webview.html = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${kind === "main" ? "Chat" : "Side chat"}</title>
<style nonce="${nonce}">${EARLY_BOX}</style>
</head>
<body>
<div id="root" data-kind="${kind}"></div>
<textarea aria-label="Your first words"></textarea>
<script nonce="${nonce}" data-style="${address("view.css")}" data-script="${address("view.js")}">{${boot}}</script>
</body>
</html>`;
}
