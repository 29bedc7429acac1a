// One tool: the user's two decisions about it, its definition, and a way to try it.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer, McpTool } from "../../shared/protocol";
import { button, checkbox, diff, icon, notice, prose } from "../common/controls";
import { asText } from "../common/loose";
import { spellOut, tokens } from "../common/words";
import { fieldsOf, type Field } from "../form/fields";
import { isOpen, memory } from "./memory";
import { keyOf, refOf } from "./model";
import { errorAt, saved, send } from "./requests";
import { twisty } from "./sections";
import { beginTrial, trial } from "./trial";

/** More than fits on one line of any sidebar. */
const excerptLength = 200;

export function toolItem(server: McpServer, tool: McpTool): TemplateResult {
  const ref = { ...refOf(server), toolName: tool.name };
  const key = keyOf(ref, "tool", tool.name);
  const open = isOpen(key);
  const enabled = saved(`${key} enable`, `Enable tool ${tool.name}`, tool.enabledForPrompt, (isEnabled) => ({ type: "toggleToolEnabledForPrompt", ...ref, isEnabled }));
  const allowed = saved(`${key} allow`, `Always allow ${tool.name}`, tool.alwaysAllow, (alwaysAllow) => ({ type: "toggleToolAlwaysAllow", ...ref, alwaysAllow }));
  const flag = tool.change ? "Changed since you allowed it" : tool.problem ? "Not offered to models" : "";
  const detail = flag || asText(tool.description).slice(0, excerptLength);
  const title = html`<span class="name" title=${tool.name}>${tool.name}</span>
    ${open || !detail ? nothing : html`<span class="detail one-line">${flag ? icon("warning", "warning") : nothing}${detail}</span>`}`;
  return html`<li class="item ${enabled.value ? "" : "off"}" aria-label="Tool ${tool.name}">
    <div class="row">
      ${twisty({ key, label: tool.name, description: detail }, title)}
      <button
        class="pill"
        role="switch"
        data-key=${allowed.key}
        aria-label=${allowed.label}
        aria-checked=${allowed.value}
        title=${allowed.value ? "Always allowed. Click to be asked each time." : "Asks each time. Click to always allow."}
        @click=${() => allowed.change(!allowed.value)}
      >
        ${allowed.value ? "Allowed" : "Asks"}
      </button>
      <span title="Offer this tool to models">${checkbox(enabled)}</span>
    </div>
    <div class="messages stack">${errorAt(allowed.key)}${errorAt(enabled.key)}</div>
    ${open ? definition(server, tool, key) : nothing}
  </li>`;
}

function definition(server: McpServer, tool: McpTool, key: string): TemplateResult {
  const fields = fieldsOf(tool.inputSchema);
  const trialKey = `${key} try`;
  return html`<div class="inset stack">
    ${tool.problem ? notice("warning", prose(`Models are not offered this tool: ${tool.problem}`)) : nothing}
    ${tool.change ? change(server, tool, tool.change, `${key} accept`) : nothing} ${prose(spellOut(asText(tool.description)))}
    ${memory.drafts.has(trialKey)
      ? trial(trialKey, server.name, tool.name, fields)
      : html`${fields.length > 0 ? html`<dl class="parameters stack tight">${fields.map(parameter)}</dl>` : nothing}
          <div class="buttons">
            ${server.state === "shadowed"
              ? nothing
              : button({ key: trialKey, label: `Try ${tool.name}`, text: "Try", secondary: true, press: () => beginTrial(trialKey, fields) })}
            <span class="muted small">${tokens(tool.estimatedTokens)}</span>
          </div>`}
  </div>`;
}

function change(server: McpServer, { name, fingerprint }: McpTool, unified: string, key: string): TemplateResult {
  const accept = (): void => void send(key, { type: "acceptToolDefinition", ...refOf(server), toolName: name, fingerprint });
  return html`${notice("warning", "This tool has changed since you allowed it. It asks until you accept the change.")} ${diff(unified)}
    <div class="buttons">${button({ key, label: `Accept new definition of ${name}`, text: "Accept", press: accept })}</div>
    ${errorAt(key)}`;
}

function parameter({ name, type, required, description, choices, initial }: Field): TemplateResult {
  return html`<div>
    <dt><code>${name}</code> <span class="muted small">${type}${required ? ", required" : ""}</span></dt>
    <dd class="muted">
      ${prose(spellOut(description))} ${choices.length > 0 ? prose(`Values: ${choices.map((choice) => choice.value).join(", ")}`) : nothing}
      ${initial === undefined ? nothing : prose(`Default: ${JSON.stringify(initial)}`)}
    </dd>
  </div>`;
}
