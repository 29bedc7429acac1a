// One tool: the user's decision about it, its definition, and a way to try it.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer, McpTool } from "../../shared/protocol";
import { button } from "../common/controls";
import { asText } from "../common/loose";
import { advice, diff, icon, notice, prose } from "../common/texts";
import { spellOut, tokens } from "../common/words";
import { fieldsOf, rootShape, typeInWords, type Field } from "../form/shape";
import type { Lists } from "./filter";
import { isOpen } from "./place";
import { errorAt, send } from "./requests";
import { folded, pagedList, twisty } from "./sections";
import { keyOf, refOf, state } from "./state";
import { accessControl, accessKey, accessNote, isOff } from "./toolAccess";
import { beginTrial, trial } from "./trial";

/** More than fits on one line. */
const excerptLength = 200;

export function tools(server: McpServer, lists: Lists): TemplateResult {
  return pagedList(keyOf(refOf(server), "tools"), lists.tools, (tool) => tool.name, (tool) => toolItem(server, tool));
}

function toolItem(server: McpServer, tool: McpTool): TemplateResult {
  const key = keyOf(refOf(server), "tools", tool.name);
  const open = isOpen(key);
  const flag = tool.problem && !tool.appOnly ? "Not offered to models" : "";
  const detail = flag || (tool.appOnly ? "Only for its app. " : "") + asText(tool.description).slice(0, excerptLength);
  const title = html`<span class="name" title=${tool.name}>${tool.name}</span>
    ${open || !detail ? nothing : html`<span class="detail one-line">${flag ? icon("warning", "warning") : nothing}${detail}</span>`}`;
  return html`<li class="item ${isOff(tool) ? "off" : ""}" aria-label="Tool ${tool.name}">
    <div class="row">${twisty({ key, label: tool.name, description: detail }, title)}${accessControl(server, tool)}</div>
    <div class="messages stack">
      ${accessNote(server, tool)}${errorAt(accessKey(server, tool))}${tool.change ? change(server, tool, tool.change, `${key} accept`) : nothing}
    </div>
    ${open ? definition(server, tool, key) : nothing}
  </li>`;
}

function definition(server: McpServer, tool: McpTool, key: string): TemplateResult {
  const shape = rootShape(tool.inputSchema);
  const fields = fieldsOf(shape);
  const trialKey = `${key} try`;
  const canRun = server.state !== "shadowed" && !tool.appOnly && !isOff(tool);
  const draft = canRun ? state.place.trials[trialKey] : undefined;
  return html`<div class="inset stack">
    ${tool.appOnly ? prose("Only this server's app may call this tool. Models are not offered it.", "muted") : nothing}
    ${tool.problem && !tool.appOnly ? notice("warning", prose(`Models are not offered this tool: ${tool.problem}`)) : nothing}
    ${folded(`${key} description`, spellOut(asText(tool.description)), 400, prose)} ${draft || tool.appOnly ? nothing : advice(tool.appNote, "muted small")}
    ${draft
      ? trial(trialKey, server.name, tool.name, shape, draft)
      : html`${fields.length > 0 ? html`<dl class="parameters stack tight">${fields.map(parameter)}</dl>` : nothing}
          <div class="buttons">
            ${canRun ? button({ key: trialKey, label: `Try ${tool.name}`, text: "Try", secondary: true, press: () => beginTrial(trialKey, shape) }) : nothing}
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
