// Answers the sidecar's requests with the editor's means.

import type { Approvals } from "../../client/approvals";
import type { Handlers } from "../../client/client";
import { externalAddress, openPage } from "./browser";
import type { PromptQueue } from "./queue";

export function createHandlers(queue: PromptQueue, approvals: Approvals): Required<Handlers> {
  return {
    askApproval: (request, token) => approvals.ask(request, token),
    askConsent: (request, token) => queue.ask("consent", request, token),
    askSecret: (request, token) => queue.ask("secret", request, token),
    async askElicitation(request, token) {
      const answer = await queue.ask("elicitation", request, token);
      if (request.mode !== "url" || answer.action !== "accept") return answer;
      return (await openPage(request.url ?? "")) ? answer : { action: "cancel" };
    },
    // A sign-in continues even if its page is not opened, since the user may have chosen to copy its address.
    async openUrl({ url }) {
      await openPage(url);
      return {};
    },
    async externalUrl({ url }) {
      return { url: await externalAddress(url) };
    },
  };
}
