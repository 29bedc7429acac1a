// The page from top to bottom.

import "@vscode-elements/elements/dist/vscode-progress-bar/index.js";
import { html, nothing, type TemplateResult } from "lit";
import { repeat } from "lit/directives/repeat.js";
import type { Overview } from "../../shared/protocol";
import { icon, iconButton, link, textField } from "../common/controls";
import { control, redraw } from "../common/page";
import { count, tokens } from "../common/words";
import { addForm } from "./add";
import { recentCalls } from "./calls";
import { search } from "./filter";
import { forgetImports, importForm } from "./import";
import { changed, discardDraft, isOpen, memory, setOpen } from "./memory";
import { keyOf, model, refOf, type Settings } from "./model";
import { launchKey, notices, outage } from "./notices";
import { dismissError, errorAt, errorOf, send } from "./requests";
import { navigate, section } from "./sections";
import { serverItem } from "./server";
import { switches } from "./switches";

type Panel = "add" | "import";

export function view(): TemplateResult {
  const { overview, settings } = model;
  const loading = model.outage || errorOf(launchKey) ? nothing : html`<vscode-progress-bar indeterminate></vscode-progress-bar>`;
  return html`<main @keydown=${navigate}>${outage()}${overview && settings ? page(overview, settings) : loading}</main>`;
}

function page(overview: Overview, settings: Settings): TemplateResult {
  const empty = model.servers.length === 0;
  if (!empty && !isOpen("import")) forgetImports();
  return html`${empty ? nothing : header(overview)} ${notices(overview, settings)} ${empty && overview.problems.length === 0 ? welcome() : nothing}
  ${panel("add", "Add a server", empty, () => addForm(overview, () => finish("add")))}
  ${panel("import", "Import from other clients", empty, () => importForm(() => finish("import")))}
  ${empty ? nothing : section({ key: "servers", label: "Servers", size: model.servers.length, pane: true, openByDefault: true }, serverList)}
  ${empty && model.calls.size === 0 ? nothing : recentCalls()} ${switches(overview, settings)}`;
}

function setFilter(text: string): void {
  memory.filter = text;
  memory.open.servers = true;
  changed();
}

function header({ toolCount, serverCount, estimatedTokens }: Overview): TemplateResult {
  return html`<header class="stack tight">
    <div class="toolbar">
      ${textField({ key: "filter", label: "Filter servers and tools", type: "search", placeholder: "Filter", value: memory.filter, change: setFilter })}
      ${iconButton("add", { key: "open add", label: "Add server", press: () => reveal("add") })}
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

function panel(name: Panel, title: string, pinned: boolean, body: () => unknown): unknown {
  if (!pinned && !isOpen(name)) return nothing;
  return html`<section class="card stack" aria-label=${title}>
    <div class="card-head">
      <h2 data-key=${`${name} heading`} tabindex="-1">${title}</h2>
      ${pinned ? nothing : iconButton("close", { key: `close ${name}`, label: `Close ${name} form`, press: () => close(name) })}
    </div>
    ${body()}
  </section>`;
}

export function reveal(name: Panel): void {
  if (name === "import") forgetImports();
  setOpen(name, true);
  memory.scroll = 0;
  memory.focus = name === "add" ? "add text" : "import heading";
  const target = memory.focus;
  redraw(() => control(target)?.focus());
}

/** A filter could hide the servers that the form has just added. */
function finish(name: Panel): void {
  setFilter("");
  close(name);
}

function close(name: Panel): void {
  dismissError(name);
  discardDraft(name);
  setOpen(name, false);
  redraw(() => document.hasFocus() && control(`open ${name}`)?.focus());
}

function serverList(): TemplateResult {
  const found = search(model.servers, memory.filter);
  if (found.length === 0) {
    return html`<p class="inset muted" role="status">Nothing matches. ${link({ key: "clear filter", label: "Clear filter", press: () => setFilter("") })}</p>`;
  }
  return html`<ul>
    ${repeat(found, ({ server }) => keyOf(refOf(server)), serverItem)}
  </ul>`;
}
