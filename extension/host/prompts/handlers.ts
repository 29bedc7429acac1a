// Answers the sidecar's requests with the editor's means.

import * as vscode from "vscode";
import type { Approvals } from "../approvals";
import type { HostHandlers } from "../sidecar/process";
import type { PromptQueue } from "./queue";

export function createHandlers(queue: PromptQueue, approvals: Approvals): HostHandlers {
  return {
    askApproval: (request, token) => approvals.ask(request, token),
    askConsent: (request, token) => queue.ask("consent", request, token),
    askSecret: (request, token) => queue.ask("secret", request, token),
    async askElicitation(request, token) {
      const answer = await queue.ask("elicitation", request, token);
      if (request.mode !== "url" || answer.action !== "accept") return answer;
      return (await openPage(request.url ?? "")) ? answer : { action: "cancel" };
    },
    // A sign-in goes on unopened, since the user may have chosen to copy its address.
    async openUrl({ url }) {
      await openPage(url);
      return {};
    },
    async externalUrl({ url }) {
      return { url: (await vscode.env.asExternalUri(vscode.Uri.parse(url, true))).toString(true) };
    },
  };
}

/** Reports whether the page was opened, which the user can refuse in VS Code's own dialog. */
async function openPage(address: string): Promise<boolean> {
  const url = new URL(address);
  if (url.protocol !== "https:" && url.protocol !== "http:") throw new Error(`Only web pages are opened, and this is a ${url.protocol} address.`);
  // VS Code opens a string as it is, though its types ask for a Uri, which would turn a query's %26 into &.
  return vscode.env.openExternal(url.href as unknown as vscode.Uri);
}
