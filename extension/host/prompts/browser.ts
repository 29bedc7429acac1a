// Opens web pages in the user's browser, which may be on another machine than the extension.

import * as vscode from "vscode";

export async function externalAddress(address: string): Promise<string> {
  return (await vscode.env.asExternalUri(vscode.Uri.parse(address, true))).toString(true);
}

/** Reports whether the page was opened, which the user can refuse in VS Code's own dialog. */
export async function openPage(address: string): Promise<boolean> {
  const url = new URL(address);
  if (url.protocol !== "https:" && url.protocol !== "http:") throw new Error(`Only web pages are opened, and this is a ${url.protocol} address.`);
  const proxied = await proxiedAddress(url);
  // VS Code opens a string as it is, though its types ask for a Uri, which would turn a query's %26 into &.
  const opened = await vscode.env.openExternal((proxied ?? url.href) as unknown as vscode.Uri);
  if (proxied && opened) void offerAddress(url);
  return opened;
}

/** code-server reaches a local port through its own proxy, and drops the path and query on the way. This puts them back. */
async function proxiedAddress(url: URL): Promise<string | undefined> {
  if (!["localhost", "127.0.0.1", "0.0.0.0", "[::1]"].includes(url.hostname)) return undefined;
  const probe = await externalAddress(`${url.origin}/?kept`);
  if (probe.endsWith("?kept")) return undefined;
  return probe.replace(/\/$/, "") + url.pathname + url.search + url.hash;
}

/** A page that links to its own root does not work below a proxy's path. */
async function offerAddress(url: URL): Promise<void> {
  const message = `Roo MCP opened a page of ${url.host} through this editor's proxy. If it does not work there, copy its address.`;
  if (await vscode.window.showInformationMessage(message, "Copy Address")) await vscode.env.clipboard.writeText(url.href);
}
