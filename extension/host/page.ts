// The page of a webview: an empty body, its styles and its one script.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { ViewName } from "../shared/messages";

export function loadPage(webview: vscode.Webview, extensionUri: vscode.Uri, view: ViewName | "prompts"): void {
  const page = view === "prompts" ? view : "settings";
  const dist = vscode.Uri.joinPath(extensionUri, "extension/dist");
  const address = (file: string) => webview.asWebviewUri(vscode.Uri.joinPath(dist, file)).toString();
  const nonce = randomUUID();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
  ];
  webview.options = { enableScripts: true, localResourceRoots: [dist] };
  webview.html = `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <link id="vscode-codicon-stylesheet" rel="stylesheet" href="${address("codicon.css")}">
  <link rel="stylesheet" href="${address(`${page}.css`)}">
  <script defer nonce="${nonce}" src="${address(`${page}.js`)}"></script>
</head>
<body data-view="${view}"></body>
</html>`;
}
