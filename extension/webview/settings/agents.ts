// The Agents pane: the other clients on this machine, and whether they use the gateway.

import { html, nothing, type TemplateResult } from "lit";
import type { Agent } from "../../shared/protocol";
import { link } from "../common/controls";
import { whenShown } from "../common/page";
import { icon } from "../common/texts";
import { count } from "../common/words";
import { attempt, errorAt, openPage, request, send } from "./requests";
import { state } from "./state";

export function agentsPane(): TemplateResult {
  const { agents } = state;
  const needsSetup = agents?.some(({ connected, direct, problem }) => !problem && (!connected || direct));
  const setUp = link({ key: "setup", label: "Set up agents…", press: () => openPage({ page: "setup" }) });
  return html`${whenShown([state.sidecarStarts], () => void send("agents", { type: "findMcpAgents" }))}
    ${agents?.length === 0 ? html`<p class="welcome muted">No other agent is installed.</p>` : nothing}
    <ul>
      ${agents?.map(agentItem)}
    </ul>
    <div class="inset">${needsSetup ? setUp : nothing}${errorAt("agents")}</div>`;
}

function agentItem({ name, path, connected, direct = [], problem }: Agent): TemplateResult {
  const facts = [connected ? "Connected" : "Not connected"];
  if (direct.length > 0) facts.push(`runs ${count(direct.length, "server")} by itself`);
  const text = problem ?? facts.join(", ");
  const glyph = problem ? icon("warning", "waiting") : connected ? icon("circle-filled", "good") : icon("circle-outline", "inactive");
  const open = (): void => void attempt("agents", request("openFile", { path }));
  return html`<li class="row" aria-label="Agent ${name}">
    <button class="twisty" data-key="agent ${name}" aria-label="Open the config of ${name}" aria-description=${text} title=${`${text}\n${path}`} @click=${open}>
      ${glyph}<span class="name">${name}</span><span class="aside one-line">${text}</span>
    </button>
  </li>`;
}
