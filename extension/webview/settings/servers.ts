// The Servers pane: one row for each entry, with its state and what would get it running.

import { html, nothing, type TemplateResult } from "lit";
import { repeat } from "lit/directives/repeat.js";
import type { Route } from "../../shared/messages";
import type { McpServer, Overview } from "../../shared/protocol";
import { button, checkbox, iconButton, link, textField } from "../common/controls";
import { icon } from "../common/texts";
import { baseName, count, tokens } from "../common/words";
import { enableSwitch, healthIcon, problems, serverAction, summary } from "./actions";
import { search, type Found, type Match } from "./filter";
import { notices } from "./notices";
import { remember } from "./place";
import { errorAt, isBusy, openPage, send } from "./requests";
import { pagedList } from "./sections";
import { keyOf, page, refOf, state, type Settings } from "./state";

const matchesShownAtFirst = 5;
const matchIcons = { tools: "tools", resources: "file", prompts: "comment" };

export function serversPane(overview: Overview, settings: Settings): TemplateResult {
  if (state.servers.length === 0) return html`${notices(overview, settings)}${overview.problems.length === 0 ? welcome() : nothing}`;
  return html`${header(overview)}${notices(overview, settings)}${serverList()}`;
}

function welcome(): TemplateResult {
  const way = (label: string, route: Route, secondary = true): TemplateResult => button({ key: label, label, secondary, press: () => openPage(route) });
  return html`<div class="welcome stack">
    <p>You have no MCP servers yet. Servers give agents tools, such as your files, a database or an issue tracker.</p>
    ${way("Set Up Your Agents", { page: "setup" }, false)} ${way("Add a Server", { page: "add" })}
    ${way("Import from Other Clients", { page: "add", tab: "import" })} ${way("Browse the Registry", { page: "add", tab: "registry" })}
  </div>`;
}

function setFilter(filter: string): void {
  remember({ filter });
}

function header({ toolCount, serverCount, estimatedTokens }: Overview): TemplateResult {
  return html`<header class="stack tight">
    ${textField({ key: "filter", label: "Filter servers and tools", type: "search", placeholder: "Filter servers and tools", value: state.place.filter, change: setFilter })}
    <p class="muted small" title="What the enabled tools add to each request to a model">
      ${count(toolCount, "tool")} from ${count(serverCount, "server")}${estimatedTokens > 0 ? ` · ${tokens(estimatedTokens)}` : ""}
    </p>
  </header>`;
}

function serverList(): TemplateResult {
  const matches = search(state.servers, state.place.filter);
  if (matches.length === 0) {
    return html`<p class="inset muted" role="status">Nothing matches. ${link({ key: "clear filter", label: "Clear filter", press: () => setFilter("") })}</p>`;
  }
  return html`<ul>
    ${repeat(matches, ({ server }) => keyOf(refOf(server)), serverItem)}
  </ul>`;
}

function serverItem({ server, found }: Match): TemplateResult {
  const ref = refOf(server);
  const key = keyOf(ref);
  const enabled = enableSwitch(server);
  const facts = summary(server);
  return html`<li class="server" aria-label="Server ${server.name}">
    <div class="row">
      <button class="twisty" data-key=${key} aria-label=${server.name} aria-description=${facts} @click=${() => openPage({ page: "server", server: ref })}>
        ${healthIcon(server)}<span class="name" title=${server.name}>${server.name}</span><span class="detail one-line" title=${facts}>${facts}</span>
      </button>
      <div class="actions">
        ${server.actions.includes("restart") ? iconButton("debug-restart", serverAction(server, "restart")) : nothing}
        ${iconButton("trash", { key: keyOf(ref, "delete"), label: `Delete ${server.name}`, press: () => askToDelete(server) })}
      </div>
      ${checkbox(enabled, "switch")}
    </div>
    <div class="messages stack tight">
      ${state.deleting === key ? confirmDelete(server) : nothing}${server.health === "inactive" && !server.remedy ? nothing : problems(server, 90)}
      ${errorAt(enabled.key)}${errorAt(keyOf(ref, "action"))}
    </div>
    ${found.length > 0 ? pagedList(keyOf(ref, "found", state.place.filter), found, (_item, i) => i, (item) => foundItem(server, item), matchesShownAtFirst) : nothing}
  </li>`;
}

function foundItem(server: McpServer, { tab, id, name, description }: Found): TemplateResult {
  const ref = refOf(server);
  const open = (): void => openPage({ page: "server", server: ref, tab, filter: name, item: id });
  return html`<li class="found row">
    <button class="twisty" data-key=${keyOf(ref, "found", tab, id)} aria-label=${name} title=${description} @click=${open}>
      ${icon(matchIcons[tab])}<span class="name">${name}</span><span class="aside one-line">${description}</span>
    </button>
  </li>`;
}

function askToDelete(server: McpServer): void {
  page.update({ deleting: keyOf(refOf(server)) });
  page.focus("keep");
}

function confirmDelete(server: McpServer): TemplateResult {
  const ref = refOf(server);
  const dismiss = (): void => {
    page.update({ deleting: undefined });
    page.focus(keyOf(ref, "delete"));
  };
  const confirm = (): void => void send(keyOf(ref, "action"), { type: "deleteMcpServer", ...ref }).then(dismiss);
  return html`<div class="confirm stack" role="alertdialog" aria-label="Delete ${server.name}?" @keydown=${(event: KeyboardEvent) => event.key === "Escape" && dismiss()}>
    <p>Delete <strong>${server.name}</strong> from <span title=${server.configPath}>${baseName(server.configPath)}</span>?</p>
    <div class="buttons">
      ${button({ key: "confirm delete", label: `Confirm delete ${server.name}`, text: "Delete", disabled: isBusy(keyOf(ref, "action")), press: confirm })}
      ${button({ key: "keep", label: `Keep ${server.name}`, text: "Keep", secondary: true, press: dismiss })}
    </div>
  </div>`;
}
