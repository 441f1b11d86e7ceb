import { randomBytes } from "node:crypto";
import * as vscode from "vscode";

/** Loads the chat bundle into a webview. The page can run that bundle and can request nothing else. */
export function loadChatPage(webview: vscode.Webview, extensionUri: vscode.Uri, kind: "main" | "side"): void {
  const folder = vscode.Uri.joinPath(extensionUri, "dist", "webview");
  const address = (name: string): vscode.Uri => webview.asWebviewUri(vscode.Uri.joinPath(folder, name));
  const nonce = randomBytes(16).toString("base64");
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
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
<link rel="stylesheet" href="${address("view.css")}">
<script type="module" nonce="${nonce}" src="${address("view.js")}"></script>
</head>
<body><div id="root" data-kind="${kind}"></div></body>
</html>`;
}
