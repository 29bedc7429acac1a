// Answers the sidecar's requests with the editor's means.

import * as vscode from "vscode";
import type { SecretRequest } from "../../shared/protocol";
import type { Approvals } from "../approvals";
import { plain } from "../notify";
import type { HostHandlers } from "../sidecar/process";
import type { QuestionQueue } from "./queue";

export function createHandlers(queue: QuestionQueue, approvals: Approvals): HostHandlers {
  // One input box would dismiss another.
  let lastSecret: Promise<unknown> = Promise.resolve();

  return {
    askApproval: (question, token) => approvals.ask(question, token),
    askConsent: (question, token) => queue.ask("consent", question, token),
    async askElicitation(question, token) {
      const answer = await queue.ask("elicitation", question, token);
      if (question.mode === "url" && answer.action === "accept") await openPage(question.url ?? "");
      return answer;
    },
    async askSecret(question, token) {
      const value = lastSecret.then(() => (token.isCancellationRequested ? undefined : askSecret(question, token)));
      lastSecret = value.catch(() => {});
      return { value: await value };
    },
    async openUrl({ url }) {
      await openPage(url);
      return {};
    },
    async externalUrl({ url }) {
      return { url: (await vscode.env.asExternalUri(vscode.Uri.parse(url, true))).toString(true) };
    },
  };
}

function askSecret({ name, serverName }: SecretRequest, token: vscode.CancellationToken): Thenable<string | undefined> {
  const prompt = plain(`The server "${serverName}" needs the secret ${name}. It is stored outside your config files.`);
  return vscode.window.showInputBox({ title: "Roo MCP", prompt, password: true, ignoreFocusOut: true }, token);
}

async function openPage(address: string): Promise<void> {
  const url = new URL(address);
  if (url.protocol !== "https:" && url.protocol !== "http:") throw new Error(`Only web pages are opened, and this is a ${url.protocol} address.`);
  // env.openExternal takes only a Uri, which turns a query's %26 into &.
  await vscode.commands.executeCommand("vscode.open", url.href);
}
