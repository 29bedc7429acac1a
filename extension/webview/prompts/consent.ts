// May a project's servers run?

import { html, nothing, type TemplateResult } from "lit";
import type { ConsentRequest, ConsentServer } from "../../shared/protocol";
import { diff } from "../common/texts";
import { baseName, spellOut } from "../common/words";
import { heading, replies } from "./replies";
import type { Turn } from "./state";

export function consent({ projectPath, servers }: ConsentRequest, turn: Turn): TemplateResult {
  const these = servers.length === 1 ? "this server" : `these ${servers.length} servers`;
  return html`${heading("workspace-untrusted", `Let the project “${spellOut(baseName(projectPath))}” use ${these}?`)}
    <p class="muted">
      The folder <code>${spellOut(projectPath)}</code> brings its own MCP servers. Allow only what you trust. You are asked again if any of this changes.
    </p>
    ${servers.map(entry)}
    <footer>
      ${replies(turn, [{ label: "Deny", answer: () => ({ approved: false }) }], [{ label: "Allow", primary: true, answer: () => ({ approved: true }) }])}
    </footer>`;
}

function entry({ name, url, target, change, details, confined }: ConsentServer): TemplateResult {
  return html`<section class="stack tight" aria-label=${name}>
    <h2>${spellOut(name)} <span class="muted">${url ? "connects to" : confined ? "runs in a sandbox" : "runs with your rights"}</span></h2>
    <pre>${target}</pre>
    ${change ? html`<p>It has changed since you allowed it:</p>${diff(change)}` : nothing}
    <ul class="bullets">
      ${details.map((detail) => html`<li class="prose">${detail}</li>`)}
    </ul>
  </section>`;
}
