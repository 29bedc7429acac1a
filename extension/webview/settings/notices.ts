// What the user should know before looking at any one server.

import { html, nothing, type TemplateResult } from "lit";
import type { ViewRequests } from "../../shared/messages";
import type { McpServer, Overview, Problem, ViewMessage } from "../../shared/protocol";
import { link } from "../common/controls";
import { icon, notice, prose } from "../common/texts";
import { baseName, count } from "../common/words";
import { isOpen } from "./place";
import { attempt, errorAt, errorOf, openPage, request, send } from "./requests";
import { twisty } from "./sections";
import { keyOf, refOf, state, type Settings } from "./state";

export const launchKey = "launch";

function commandLink(command: ViewRequests["runCommand"]["params"]["command"], label: string): TemplateResult {
  return html`${link({ key: command, label, press: () => void attempt(command, request("runCommand", { command })) })}${errorAt(command)}`;
}

function messageLink(key: string, label: string, message: ViewMessage): TemplateResult {
  return html`<div>${link({ key, label, press: () => void send(key, message) })}${errorAt(key)}</div>`;
}

export function outage(): unknown {
  if (!state.outage && !errorOf(launchKey)) return nothing;
  const restarting = state.outage?.state === "restarting";
  return notice(
    restarting ? "warning" : "error",
    html`<strong>${restarting ? "The MCP sidecar is restarting…" : "The MCP sidecar is not running"}</strong>
      ${prose(state.outage?.message ?? errorOf(launchKey))}
      <div class="links">${restarting ? nothing : commandLink("restartSidecar", "Restart sidecar")}${commandLink("showLog", "Show log")}</div>`,
  );
}

export function notices(overview: Overview, settings: Settings): TemplateResult {
  const turnOn: ViewMessage = { type: "updateSettings", updatedSettings: { mcpEnabled: true } };
  return html`${settings.mcpEnabled ? nothing : notice("info", html`MCP is off: no server runs, and agents get no tools. ${messageLink("turn on", "Turn on MCP", turnOn)}`)}
  ${overview.workspaceTrusted
    ? nothing
    : notice("info", html`In Restricted Mode, this workspace's own servers do not run. <div>${commandLink("manageTrust", "Manage workspace trust")}</div>`)}
  ${overview.problems.map((problem) => unreadable(problem, overview))} ${overview.tooManyTools ? tooManyTools(overview) : nothing}`;
}

function unreadable({ path, line, message }: Problem, { globalConfigPath, workspaceFolders }: Overview): TemplateResult {
  const projectPath = workspaceFolders.find((folder) => path.slice(0, -"/.roo/mcp.json".length) === folder);
  const open: ViewMessage = path === globalConfigPath ? { type: "openMcpSettings" } : { type: "openProjectMcpSettings", projectPath };
  return notice(
    "error",
    html`<strong title=${path}>${baseName(path)}${line ? `, line ${line}` : ""}</strong>${prose(message)}
      ${path === globalConfigPath || projectPath ? messageLink(`problem ${path}`, `Open ${baseName(path)}`, open) : nothing}`,
  );
}

function tooManyTools({ toolCount, toolThreshold }: Overview): TemplateResult {
  const largest = state.servers
    .filter((server) => server.estimatedTokens > 0 && !server.disabled)
    .sort((a, b) => b.estimatedTokens - a.estimatedTokens)
    .slice(0, 3);
  const serverLink = (server: McpServer): TemplateResult =>
    link({ key: keyOf(refOf(server), "show"), label: `Show the tools of ${server.name}`, text: server.name, press: () => openPage({ page: "server", server: refOf(server) }) });
  const label = `${count(toolCount, "tool")} are enabled`;
  return html`<div class="hint row">${twisty({ key: "many tools", label }, html`${icon("warning", "warning")}<span class="name">${label}</span>`)}</div>
    ${isOpen("many tools")
      ? html`<div class="inset stack tight small">
          <p>Above ${toolThreshold}, models choose less well. Switch off servers or tools, or let your agents search for tools.</p>
          <div class="links"><span class="muted">Largest:</span>${largest.map(serverLink)}</div>
        </div>`
      : nothing}`;
}
