// The page from top to bottom.

import "@vscode-elements/elements/dist/vscode-progress-bar/index.js";
import { html, nothing, type TemplateResult } from "lit";
import { repeat } from "lit/directives/repeat.js";
import type { Overview } from "../../shared/protocol";
import { iconButton, link, textField } from "../common/controls";
import { control, whenShown } from "../common/page";
import { icon } from "../common/texts";
import { count, tokens } from "../common/words";
import { addForm } from "./add";
import { recentCalls } from "./calls";
import { search } from "./filter";
import { findImports, importForm } from "./import";
import { launchKey, notices, outage } from "./notices";
import { discard, isOpen, remember, restorePlace, setOpen } from "./place";
import { registryForm } from "./registry";
import { dismissError, errorAt, errorOf, send } from "./requests";
import { navigate, section } from "./sections";
import { serverItem } from "./server";
import { keyOf, page, refOf, state, type Settings } from "./state";
import { switches } from "./switches";

/** The cards that add servers, each with the control that takes the focus. */
const panels = { add: "add text", import: "import heading", registry: "registry words" };

type Panel = keyof typeof panels;

export function view(): TemplateResult {
  const { overview, settings } = state;
  const loading = state.outage || errorOf(launchKey) ? nothing : html`<vscode-progress-bar indeterminate></vscode-progress-bar>`;
  return html`<main @keydown=${navigate}>${outage()}${overview && settings ? body(overview, settings) : loading}</main>`;
}

function body(overview: Overview, settings: Settings): TemplateResult {
  const empty = state.servers.length === 0;
  return html`${whenShown([], () => page.afterDraw(restorePlace))} ${empty ? nothing : header(overview)} ${notices(overview, settings)}
  ${empty && overview.problems.length === 0 ? welcome() : nothing}
  ${panel("add", "Add a server", empty, () => addForm(overview, () => finish("add")))}
  ${panel("import", "Import from other clients", empty, () => importForm(() => finish("import")))}
  ${panel("registry", "Find in the MCP registry", empty, () => registryForm(overview, () => finish("registry")))}
  ${empty ? nothing : section({ key: "servers", label: "Servers", size: state.servers.length, pane: true, openByDefault: true }, serverList)}
  ${empty && state.calls.size === 0 ? nothing : recentCalls()} ${switches(overview, settings)}`;
}

function setFilter(text: string): void {
  remember({ filter: text });
  setOpen("servers", true);
}

function header({ toolCount, serverCount, estimatedTokens }: Overview): TemplateResult {
  return html`<header class="stack tight">
    <div class="toolbar">
      ${textField({ key: "filter", label: "Filter servers and tools", type: "search", placeholder: "Filter", value: state.place.filter, change: setFilter })}
      ${iconButton("add", { key: "open add", label: "Add server", press: () => reveal("add") })}
      ${iconButton("extensions", { key: "open registry", label: "Find servers in the registry", press: () => reveal("registry") })}
      ${iconButton("desktop-download", { key: "open import", label: "Import servers", press: () => reveal("import") })}
      ${iconButton("refresh", { key: "refresh", label: "Refresh all servers", press: () => void send("refresh", { type: "refreshAllMcpServers" }) })}
    </div>
    <p class="muted small" title="What the enabled tools add to each request to a model">
      ${count(toolCount, "tool")} from ${count(serverCount, "server")}${estimatedTokens > 0 ? ` · ${tokens(estimatedTokens)}` : ""}
    </p>
    ${errorAt("refresh")}
  </header>`;
}

function welcome(): TemplateResult {
  return html`<div class="welcome stack tight">
    ${icon("mcp")}
    <h1>No MCP servers yet</h1>
    <p class="muted">Servers give agents tools, such as your files, a database or an issue tracker.</p>
  </div>`;
}

function panel(name: Panel, title: string, pinned: boolean, form: () => unknown): unknown {
  if (!pinned && !isOpen(name)) return nothing;
  return html`<section class="card stack" aria-label=${title}>
    <div class="card-head">
      <h2 data-key=${`${name} heading`} tabindex="-1">${title}</h2>
      ${pinned ? nothing : iconButton("close", { key: `close ${name}`, label: `Close ${name} form`, press: () => close(name) })}
    </div>
    ${form()}
  </section>`;
}

export function reveal(name: Panel): void {
  const focus = panels[name];
  if (name === "import" && control(focus)) findImports();
  setOpen(name, true);
  remember({ scroll: 0, focus });
  page.focus(focus);
}

/** A filter could hide the servers that the form has just added. */
function finish(name: Panel): void {
  setFilter("");
  close(name);
}

function close(name: Panel): void {
  dismissError(name);
  discard(name);
  setOpen(name, false);
  page.afterDraw(() => document.hasFocus() && control(`open ${name}`)?.focus());
}

function serverList(): TemplateResult {
  const found = search(state.servers, state.place.filter);
  if (found.length === 0) {
    return html`<p class="inset muted" role="status">Nothing matches. ${link({ key: "clear filter", label: "Clear filter", press: () => setFilter("") })}</p>`;
  }
  return html`<ul>
    ${repeat(found, ({ server }) => keyOf(refOf(server)), serverItem)}
  </ul>`;
}
