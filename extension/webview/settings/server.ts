// One entry of a config file: its state, what would get it running, and what it offers.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer } from "../../shared/protocol";
import { button, checkbox, iconButton, link } from "../common/controls";
import { advice, icon, prose } from "../common/texts";
import { baseName, count, tokens } from "../common/words";
import { prompts, resources } from "./content";
import type { Lists, Match } from "./filter";
import { log } from "./log";
import { options, remedyButton, serverAction } from "./options";
import { isOpen, setOpen } from "./place";
import { errorAt, isBusy, saved, send } from "./requests";
import { rules } from "./rules";
import { section, twisty } from "./sections";
import { keyOf, page, refOf, state } from "./state";
import { tools } from "./tool";

/** Shapes differ as well as colours. */
const healthIcons: Record<McpServer["health"], string> = {
  good: "circle-filled",
  busy: "loading codicon-modifier-spin",
  waiting: "warning",
  failing: "error",
  inactive: "circle-outline",
};

const matchesShownAtFirst = 5;

export function serverItem({ server, found }: Match): TemplateResult {
  const ref = refOf(server);
  const key = keyOf(ref);
  const enabled = saved(keyOf(ref, "enable"), `Enable ${server.name}`, !server.disabled, (on) => ({ type: "toggleMcpServer", ...ref, disabled: !on }));
  const facts = summary(server);
  const title = html`${icon(healthIcons[server.health], server.health)}<span class="name" title=${server.name}>${server.name}</span>
    <span class="detail">${facts}</span>`;
  return html`<li class="server" aria-label="Server ${server.name}">
    <div class="row">
      ${twisty({ key, label: server.name, description: facts }, title)}
      <div class="actions">
        ${server.actions.includes("restart") ? iconButton("debug-restart", serverAction(server, "restart")) : nothing}
        ${iconButton("trash", { key: keyOf(ref, "delete"), label: `Delete ${server.name}`, press: () => askToDelete(server) })}
      </div>
      ${checkbox(enabled, "switch")}
    </div>
    <div class="messages stack">
      ${state.deleting === key ? confirmDelete(server) : nothing}${trouble(server)}${errorAt(enabled.key)}${errorAt(keyOf(ref, "action"))}
    </div>
    ${isOpen(key) ? contents(server, found) : found ? html`<div class="contents">${matches(server, found)}</div>` : nothing}
  </li>`;
}

function summary(server: McpServer): string {
  const severalProjects = (state.overview?.workspaceFolders.length ?? 0) > 1;
  const scope = server.source === "global" ? "Global" : severalProjects ? `Project ${baseName(server.projectPath ?? "")}` : "Project";
  const changed = server.tools.filter((tool) => tool.change).length;
  const facts = [server.stateText, scope];
  if (server.shared) facts.push(server.callers ? `Shared, ${count(server.callers, "caller")}` : "Shared");
  if (changed > 0) facts.push(`${count(changed, "tool")} changed`);
  if (server.warnings.length > 0) facts.push(count(server.warnings.length, "warning"));
  if (server.estimatedTokens > 0) facts.push(tokens(server.estimatedTokens));
  return facts.join(" · ");
}

function trouble(server: McpServer): unknown {
  const { remedy, health } = server;
  if (!remedy) return health === "inactive" && !isOpen(keyOf(refOf(server))) ? nothing : advice(server.advice, "advice muted");
  return html`${advice(server.advice, "advice")}
    <div class="buttons">
      ${remedyButton(server, keyOf(refOf(server), "remedy"))} ${remedy === "restart" ? failureLinks(server) : nothing}
    </div>`;
}

function failureLinks(server: McpServer): TemplateResult {
  return html`${link(serverAction(server, "edit"))}
  ${link({ key: keyOf(refOf(server), "show log"), label: `Show the log of ${server.name}`, text: "Show log", press: () => showLog(server) })}`;
}

function showLog(server: McpServer): void {
  const ref = refOf(server);
  setOpen(keyOf(ref), true);
  setOpen(keyOf(ref, "log"), true);
  page.focus(keyOf(ref, "lines"));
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

function matches(server: McpServer, found: Lists): unknown {
  return [tools, resources, prompts].map((list) => list(server, found, matchesShownAtFirst));
}

function contents(server: McpServer, found: Lists | undefined): TemplateResult {
  const ref = refOf(server);
  const part = (title: string, present: boolean, body: () => unknown, size?: number): unknown =>
    present
      ? section({ key: keyOf(ref, title.toLowerCase()), label: `${title} of ${server.name}`, title, size, openByDefault: title === "Tools" }, body)
      : nothing;
  const list = (title: string, size: number, items: typeof tools): unknown => part(title, size > 0, () => items(server, server), size);
  const resourceCount = server.resources.length + server.resourceTemplates.length;
  return html`<div class="contents">
    ${options(server)}
    ${found
      ? matches(server, found)
      : [list("Tools", server.tools.length, tools), list("Resources", resourceCount, resources), list("Prompts", server.prompts.length, prompts)]}
    ${list("Rules", server.rules?.length ?? 0, rules)}
    ${part("Instructions", Boolean(server.instructions), () => html`<div class="inset">${prose(server.instructions)}</div>`)}
    ${part("Log", true, () => log(server))}
  </div>`;
}
