// An entry's rules, in words. They are edited in its file.

import { html, type TemplateResult } from "lit";
import type { McpServer, Rule } from "../../shared/protocol";
import { link } from "../common/controls";
import { icon, prose } from "../common/texts";
import { serverAction } from "./actions";
import { pagedList } from "./sections";
import { keyOf, refOf } from "./state";

const actions: Record<Rule["action"], { word: string; glyph: string; tone: string }> = {
  allow: { word: "Allow", glyph: "pass", tone: "good" },
  ask: { word: "Ask for", glyph: "shield", tone: "waiting" },
  deny: { word: "Deny", glyph: "circle-slash", tone: "failing" },
};

export function rules(server: McpServer): TemplateResult {
  const key = keyOf(refOf(server), "rules");
  return html`<div class="inset stack tight">
    ${pagedList(key, server.rules ?? [], (_rule, i) => i, rule)}
    <p class="muted small">Deny beats ask, and ask beats allow.</p>
    <div>${link({ ...serverAction(server, "edit"), key: `${key} edit`, label: `Edit the rules of ${server.name}`, text: "Edit rules" })}</div>
  </div>`;
}

function rule({ name, action, tool, conditions, reason }: Rule): TemplateResult {
  const { word, glyph, tone } = actions[action];
  return html`<li class="choice rule" aria-label=${name}>
    ${icon(glyph, tone)}
    <div>
      <p><strong>${word}</strong> <code>${tool}</code> ${conditions}</p>
      ${prose(reason ? `${name}: ${reason}` : name, "muted small")}
    </div>
  </li>`;
}
