// A server's page: its state at the top, and a tab for each of its parts.

import { html, nothing, type TemplateResult } from "lit";
import type { Route, ServerTab } from "../../shared/messages";
import type { McpServer, Overview } from "../../shared/protocol";
import { button, checkbox, textField } from "../common/controls";
import { advice, icon, prose } from "../common/texts";
import { access } from "./access";
import { enableSwitch, healthIcon, problems, serverAction, summary } from "./actions";
import { prompts, resources } from "./content";
import { filterLists, type Lists } from "./filter";
import { log } from "./log";
import { bind, remember, setOpen } from "./place";
import { errorAt, saved } from "./requests";
import { folded, settingField, switchRow, tabs } from "./sections";
import { keyOf, refOf, state } from "./state";
import { tools } from "./tool";

type ServerRoute = Extract<Route, { page: "server" }>;

const foldAfter = 300;

export function enterServerPage({ server, tab = "tools", filter = "", item }: ServerRoute): void {
  bind(keyOf(server, "filter"), tab).change(filter);
  if (!item) return;
  setOpen(keyOf(server, tab, item), true);
  remember({ focus: keyOf(server, tab, item) });
}

export function serverPage(route: ServerRoute, overview: Overview): TemplateResult {
  const key = keyOf(route.server);
  const server = state.servers.find((other) => keyOf(refOf(other)) === key);
  if (!server) return html`<p class="gone muted" role="status">The server “${route.server.serverName}” is no longer configured.</p>`;
  const { tab = "tools" } = route;
  const options: { value: ServerTab; title: string; size?: number }[] = [
    { value: "tools", title: "Tools", size: server.tools.length },
    { value: "resources", title: "Resources", size: server.resources.length + server.resourceTemplates.length },
    { value: "prompts", title: "Prompts", size: server.prompts.length },
    { value: "access", title: "Access" },
    { value: "log", title: "Log" },
    { value: "options", title: "Options" },
  ];
  const chosen = { key: "tabs", label: `Parts of ${server.name}`, value: tab, change: (tab: ServerTab) => remember({ route: { ...route, tab } }) };
  const isList = Boolean(options.find(({ value }) => value === tab)?.size);
  return html`${header(server)}${tabs(chosen, options, body(server, tab, overview), isList ? filterField(server, tab) : nothing)}`;
}

function header(server: McpServer): TemplateResult {
  const ref = refOf(server);
  const enabled = enableSwitch(server);
  const others = [...server.actions, "edit" as const].filter((action) => action !== server.remedy && !(action === "edit" && server.remedy === "restart"));
  const warnings = (text: string): TemplateResult => html`<div class="choice">${icon("warning", "warning")}${advice(text)}</div>`;
  return html`<header class="stack">
    <div class="title">
      <h1 data-key="heading" tabindex="-1">${healthIcon(server)}<span>${server.name}</span></h1>
      <div class="buttons">
        ${others.map((action) => button({ ...serverAction(server, action), secondary: true }))}
        <label class="setting">Enabled${checkbox(enabled, "switch")}</label>
      </div>
    </div>
    <div>
      <p class="muted">${summary(server)}</p>
      ${folded(keyOf(ref, "target"), server.target, 120, (text) => html`<code class="muted">${text}</code>`)}
    </div>
    ${problems(server, foldAfter)} ${folded(keyOf(ref, "warnings"), server.warnings.join("\n"), foldAfter, warnings)}
    ${errorAt(enabled.key)}${errorAt(keyOf(ref, "action"))}
  </header>`;
}

function filterField(server: McpServer, tab: ServerTab): TemplateResult {
  const label = `Filter ${tab}`;
  return textField({ key: "filter", label, type: "search", placeholder: label, ...bind(keyOf(refOf(server), "filter"), tab) });
}

function body(server: McpServer, tab: ServerTab, overview: Overview): unknown {
  const list = (draw: (server: McpServer, lists: Lists) => unknown, size: (lists: Lists) => number): unknown => {
    const lists = filterLists(server, bind(keyOf(refOf(server), "filter"), tab).value);
    if (size(lists) > 0) return html`${draw(server, lists)}${server.cached ? html`<p class="inset muted small">This list is from the last time the server ran.</p>` : nothing}`;
    const reason = size(server) > 0 ? "Nothing matches." : server.health === "good" || server.cached ? `This server has no ${tab}.` : `Its ${tab} are listed once it runs.`;
    return html`<p class="inset muted" role="status">${reason}</p>`;
  };
  switch (tab) {
    case "tools":
      return list(tools, (lists) => lists.tools.length);
    case "resources":
      return list(resources, (lists) => lists.resources.length + lists.resourceTemplates.length);
    case "prompts":
      return list(prompts, (lists) => lists.prompts.length);
    case "access":
      return access(server, overview);
    case "log":
      return log(server);
    case "options":
      return options(server);
  }
}

function options(server: McpServer): TemplateResult {
  const ref = refOf(server);
  const lazy = saved(keyOf(ref, "lazy"), `Start ${server.name} on first use`, server.lazy, (bool) => [{ type: "toggleMcpLazy", ...ref, bool }]);
  const shared = saved(keyOf(ref, "shared"), `Share ${server.name}`, server.shared, (bool) => [{ type: "toggleMcpShared", ...ref, bool }]);
  const timeout = saved(keyOf(ref, "timeout"), `Timeout for ${server.name} in seconds`, String(server.timeout), (seconds) => [
    { type: "updateMcpTimeout", ...ref, timeout: Number(seconds) },
  ]);
  const sharing = "The windows and agents of one workspace use one process, which saves memory. What one does there, the others see.";
  return html`<div class="form stack wide">
    <div>
      <label class="setting"><span>Timeout <span class="muted">in seconds</span></span>${settingField(timeout, "number")}</label>
      ${errorAt(timeout.key)}
    </div>
    ${switchRow(lazy, { text: "Start on first use", help: "Agents get the tools known from last time, and the server starts when one is called." })}
    ${server.local ? switchRow(shared, { text: "Share within a workspace", help: sharing }) : nothing}
    ${server.instructions
      ? html`<section class="stack tight" aria-label="Instructions">
          <h2>Its instructions for models</h2>
          ${folded(keyOf(ref, "instructions"), server.instructions, foldAfter, prose)}
        </section>`
      : nothing}
  </div>`;
}
