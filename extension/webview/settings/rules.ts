// The rules that apply to a server, with their layers, and a form that adds one.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer, Overview, Rule } from "../../shared/protocol";
import { button, iconButton, link, select, textField } from "../common/controls";
import { icon, prose } from "../common/texts";
import { baseName } from "../common/words";
import { bind, discard, typedIn } from "./place";
import { attempt, errorAt, request, send } from "./requests";
import { pagedList } from "./sections";
import { keyOf, refOf } from "./state";

const actions: Record<Rule["action"], { word: string; glyph: string; tone: string }> = {
  deny: { word: "Deny", glyph: "circle-slash", tone: "failing" },
  ask: { word: "Ask for", glyph: "shield", tone: "waiting" },
  allow: { word: "Allow", glyph: "pass", tone: "good" },
};

const layers: Record<Rule["layer"], string> = {
  managed: "Managed policy",
  global: "Global",
  project: "Project",
  local: "Local to this project",
  inline: "Given by the host",
};

export function rules(server: McpServer, overview: Overview): TemplateResult {
  const key = keyOf(refOf(server), "rules");
  return html`<section class="stack tight" aria-label="Rules">
    <h2>Rules</h2>
    <p class="muted">Deny beats ask, and ask beats allow.</p>
    ${pagedList(key, server.rules ?? [], (rule) => rule.number, (rule) => ruleItem(key, rule))} ${ruleForm(key, server, overview)} ${errorAt(key)}
  </section>`;
}

function ruleItem(key: string, rule: Rule): TemplateResult {
  const { name, action, tool, agent, conditions, reason, layer, path, line, needsConsent } = rule;
  const { word, glyph, tone } = actions[action];
  const open = link({ key: `${key} open ${rule.number}`, label: `${baseName(path)}:${line}`, press: () => void attempt(key, request("openFile", { path, line })) });
  const remove = iconButton("trash", { key: `${key} remove ${rule.number}`, label: `Remove ${name}`, press: () => void send(key, { type: "removeMcpRule", rule }) });
  return html`<li class="choice rule" aria-label=${name}>
    ${icon(glyph, tone)}
    <div>
      <p><strong>${word}</strong> <code>${tool}</code> ${conditions} ${agent ? `for ${agent}` : nothing}</p>
      <p class="muted small">${layers[layer]}${needsConsent ? ", waiting for consent" : ""} · ${open}</p>
      ${prose(reason, "muted small")}
    </div>
    ${layer === "managed" || layer === "inline" ? nothing : remove}
  </li>`;
}

function ruleForm(key: string, server: McpServer, { workspaceFolders }: Overview): TemplateResult {
  const projectPath = server.projectPath ?? workspaceFolders[0];
  const sources = projectPath ? (["global", "project", "local"] as const) : (["global"] as const);
  const input = (name: string, label: string) => ({ key: `${key} ${name}`, label, ...bind(key, name) });
  const add = async (): Promise<void> => {
    const source = sources.find((each) => each === typedIn(key, "layer")) ?? "global";
    const action = (typedIn(key, "action") || "deny") as Rule["action"];
    const rule = { action, server: server.name.replace(/[*?\\]/g, "\\$&"), tool: typedIn(key, "tool").trim() };
    if (await send(key, { type: "addMcpRule", source, projectPath: source === "global" ? undefined : projectPath, rule })) discard(key);
  };
  const submit = (): void => void add();
  return html`<div class="toolbar">
    ${select(input("action", "Action of the new rule"), Object.entries(actions).map(([value, { word }]) => ({ value, title: word })))}
    ${textField({ ...input("tool", "Tools of the new rule"), placeholder: "Tools, such as delete_*", submit })}
    ${select(input("layer", "Layer of the new rule"), sources.map((value) => ({ value, title: layers[value] })))}
    ${button({ key: `${key} add`, label: "Add rule", secondary: true, press: submit })}
  </div>`;
}
