// One tool: the user's two decisions about it, its definition, and a way to try it.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer, McpTool } from "../../shared/protocol";
import { button, checkbox, type Input } from "../common/controls";
import { asText } from "../common/loose";
import { advice, diff, icon, notice, prose } from "../common/texts";
import { spellOut, tokens } from "../common/words";
import { fieldsOf, rootShape, typeInWords, type Field } from "../form/shape";
import type { Lists } from "./filter";
import { isOpen } from "./place";
import { errorAt, saved, send } from "./requests";
import { pagedList, twisty } from "./sections";
import { keyOf, refOf, state } from "./state";
import { beginTrial, trial } from "./trial";

/** More than fits on one line of any sidebar. */
const excerptLength = 200;

export function tools(server: McpServer, lists: Lists, first?: number): TemplateResult {
  return pagedList(keyOf(refOf(server), "tools"), lists.tools, (tool) => tool.name, (tool) => toolItem(server, tool), first);
}

function toolItem(server: McpServer, tool: McpTool): TemplateResult {
  const ref = { ...refOf(server), toolName: tool.name };
  const key = keyOf(ref, "tool", tool.name);
  const open = isOpen(key);
  const enabled = saved(`${key} enable`, `Enable tool ${tool.name}`, tool.enabledForPrompt, (isEnabled) => ({ type: "toggleToolEnabledForPrompt", ...ref, isEnabled }));
  const allowed = saved(`${key} allow`, `Always allow ${tool.name}`, tool.alwaysAllow, (alwaysAllow) => ({ type: "toggleToolAlwaysAllow", ...ref, alwaysAllow }));
  const flag = tool.change ? "Changed since you allowed it" : tool.problem && !tool.appOnly ? "Not offered to models" : "";
  const detail = flag || (tool.appOnly ? "Only for its app. " : "") + asText(tool.description).slice(0, excerptLength);
  const title = html`<span class="name" title=${tool.name}>${tool.name}</span>
    ${open || !detail ? nothing : html`<span class="detail one-line">${flag ? icon("warning", "warning") : nothing}${detail}</span>`}`;
  return html`<li class="item ${enabled.value ? "" : "off"}" aria-label="Tool ${tool.name}">
    <div class="row">
      ${twisty({ key, label: tool.name, description: detail }, title)}
      ${approvalPill(tool, allowed)}
      <span title="Offer this tool to models">${checkbox(enabled)}</span>
    </div>
    <div class="messages stack">${errorAt(allowed.key)}${errorAt(enabled.key)}</div>
    ${open ? definition(server, tool, key) : nothing}
  </li>`;
}

/** What a call of the tool would really do: in a word, and in full. */
function fate({ ruled, alwaysAllow, unasked }: McpTool): [string, string] {
  if (ruled === "deny") return ["Denied", "A rule denies every call, so models are not offered it."];
  if (ruled === "ask") return ["Asks", "A rule makes every call ask."];
  if (ruled === "depends") return ["By rule", `Its rules judge each call's arguments. Where none applies, it ${unasked ? "runs unasked" : "asks"}.`];
  if (alwaysAllow && unasked) return ["Allowed", "Always allowed. Click to be asked each time."];
  if (alwaysAllow) return ["Asks", "Always allowed, but a switch or a change of its definition makes it ask."];
  if (unasked) return ["Unasked", `It runs unasked, through ${ruled ? "a rule" : "its entry's alwaysAllowReadOnly"}.`];
  return ["Asks", "Asks each time. Click to always allow."];
}

/** The switch is the tool's place in the always-allow list. */
function approvalPill(tool: McpTool, { key, label, value, change }: Input<boolean>): TemplateResult {
  const [word, meaning] = fate(tool);
  return html`<button class="pill" role="switch" data-key=${key} aria-label=${label} aria-checked=${value} title=${meaning} @click=${() => change(!value)}>
    ${word}
  </button>`;
}

function definition(server: McpServer, tool: McpTool, key: string): TemplateResult {
  const shape = rootShape(tool.inputSchema);
  const fields = fieldsOf(shape);
  const trialKey = `${key} try`;
  const draft = state.place.trials[trialKey];
  return html`<div class="inset stack">
    ${tool.appOnly ? prose("Only this server's app may call this tool. Models are not offered it.", "muted") : nothing}
    ${tool.problem && !tool.appOnly ? notice("warning", prose(`Models are not offered this tool: ${tool.problem}`)) : nothing}
    ${tool.change ? change(server, tool, tool.change, `${key} accept`) : nothing} ${prose(spellOut(asText(tool.description)))}
    ${draft || tool.appOnly ? nothing : advice(tool.appNote, "muted small")}
    ${draft
      ? trial(trialKey, server.name, tool.name, shape, draft)
      : html`${fields.length > 0 ? html`<dl class="parameters stack tight">${fields.map(parameter)}</dl>` : nothing}
          <div class="buttons">
            ${server.state === "shadowed" || tool.appOnly
              ? nothing
              : button({ key: trialKey, label: `Try ${tool.name}`, text: "Try", secondary: true, press: () => beginTrial(trialKey, shape) })}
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

function parameter({ name, required, shape }: Field): TemplateResult {
  const { choices, schema } = shape;
  const initial = schema.default ?? undefined;
  return html`<div>
    <dt><code>${name}</code> <span class="muted small">${typeInWords(shape)}${required ? ", required" : ""}</span></dt>
    <dd class="muted">
      ${prose(spellOut(asText(schema.description)))} ${choices.length > 0 ? prose(`Values: ${choices.map((choice) => choice.value).join(", ")}`) : nothing}
      ${initial === undefined ? nothing : prose(`Default: ${JSON.stringify(initial)}`)}
    </dd>
  </div>`;
}
