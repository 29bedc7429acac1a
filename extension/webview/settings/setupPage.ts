// The page that shows the plan of setup, carries it out and undoes it.

import { html, nothing, type TemplateResult } from "lit";
import type { Setup, SetupAgent, SetupServer } from "../../shared/protocol";
import { button, labelledCheckbox, type Input } from "../common/controls";
import { whenShown } from "../common/page";
import { advice, errorText, prose } from "../common/texts";
import { spellOut } from "../common/words";
import { bindCheckbox } from "./place";
import { errorAt, isBusy, send } from "./requests";
import { pageTitle } from "./sections";
import { page, state } from "./state";

const key = "setup";

export function planSetup(): void {
  if (isBusy(key)) return;
  page.update({ setup: undefined });
  void send(key, { type: "planMcpSetup" });
}

const share = (): Input<boolean> => bindCheckbox(key, "share", "Share each local server among the agents of one workspace", false);
const logContent = (): Input<boolean> => bindCheckbox(key, "logContent", "Keep arguments and the start of results in your private activity log", false);
const signIn = (): Input<boolean> => bindCheckbox(key, "signIn", "Open the browser for servers that need a sign-in", true);

export function setupPage(): TemplateResult {
  return html`${whenShown([state.sidecarStarts], planSetup)}${pageTitle("rocket", "Set up your agents")}
    <div class="form stack wide">${body()}${errorAt(key)}</div>`;
}

function body(): unknown {
  const { stage, setup, progress, restored = [] } = state.setup ?? {};
  const again = html`<div class="buttons">${button({ key: "plan", label: "Show the plan", secondary: true, press: planSetup })}</div>`;
  if (stage === "undone") {
    const outcome = restored.length > 0 ? `These files are restored. Restart your agents.\n${restored.join("\n")}` : "There is nothing to undo.";
    return html`<div role="status">${prose(outcome)}</div>${again}`;
  }
  if (!setup) return isBusy(key) ? html`<p class="muted" role="status">${progress ?? "Looking for your agents…"}</p>` : again;
  if (setup.agents.length === 0) return html`<p role="status">No other agent is installed.</p>`;
  const isPlan = stage === "planned" && setup.changes;
  const plan = "Each server moves into one shared config, and its agent gets the gateway in its place. Each agent can then use all of them, unless a note says otherwise. A server stays where it is unless it starts through the gateway.";
  return html`<p role="status">${isPlan ? plan : stage === "done" ? "Setup is done. Restart your agents." : "There is nothing to move."}</p>
    <section class="stack" aria-label="Agents"><h2>Agents</h2>${setup.agents.map(agentItem)}</section>
    ${setup.servers.length > 0 ? html`<section class="stack" aria-label="Servers"><h2>Servers</h2>${setup.servers.map(serverItem)}</section>` : nothing}
    ${isPlan ? choices(setup) : nothing}
    <div class="buttons">${isPlan ? runButton(setup) : nothing}${setup.agents.some(({ connected }) => connected) ? undoButton() : nothing}</div>`;
}

function agentItem({ name, path, problem, notes = [] }: SetupAgent): TemplateResult {
  return html`<div><strong>${name}</strong> <span class="muted small">${path}</span>${errorText(problem)}${notes.map((note) => advice(note, "muted"))}</div>`;
}

function serverItem({ name, target, from, notes = [] }: SetupServer): TemplateResult {
  const origins = from.map(({ agent, stays }) => (stays ? `Stays in ${agent}: ${stays}` : `From ${agent}`));
  return html`<div role="group" aria-label="Server ${name}">
    <strong>${name}</strong> <code class="muted">${spellOut(target)}</code>${[...origins, ...notes].map((line) => advice(line, "muted"))}
  </div>`;
}

function choices({ servers }: Setup): TemplateResult {
  const help = prose("One process then serves them all, which saves memory. What one agent does there, the others see.", "muted");
  return html`${servers.some(({ canShare }) => canShare) ? labelledCheckbox(share(), html`${share().label}${help}`) : nothing}${labelledCheckbox(logContent())}${labelledCheckbox(signIn())}`;
}

function runButton({ planId }: Setup): TemplateResult {
  const press = (): void => {
    page.update({ setup: undefined });
    void send(key, { type: "runMcpSetup", planId, share: share().value ? ["*"] : [], logContent: logContent().value, signIn: signIn().value });
  };
  return button({ key: "run setup", label: "Set up", disabled: isBusy(key), press });
}

function undoButton(): TemplateResult {
  return button({ key: "undo setup", label: "Undo setup", secondary: true, disabled: isBusy(key), press: () => void send(key, { type: "undoMcpSetup" }) });
}
