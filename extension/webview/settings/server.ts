// One entry of a config file: its state, what would get it running, and what it offers.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer } from "../../shared/protocol";
import { advice, button, checkbox, icon, iconButton, link, prose } from "../common/controls";
import { control, redraw } from "../common/page";
import { baseName, count, tokens } from "../common/words";
import { prompts, resources } from "./content";
import type { Match } from "./filter";
import { log } from "./log";
import { isOpen, setOpen } from "./memory";
import { keyOf, model, refOf } from "./model";
import { options, serverAction } from "./options";
import { errorAt, isBusy, saved, send } from "./requests";
import { pagedList, section, twisty } from "./sections";
import { toolItem } from "./tool";

/** Shapes differ as well as colours. */
const healthIcons: Record<McpServer["health"], string> = {
  good: "circle-filled",
  busy: "loading codicon-modifier-spin",
  waiting: "warning",
  failing: "error",
  inactive: "circle-outline",
};

const matchesShownAtFirst = 5;

/** The entry whose deletion awaits a yes. A reload forgets it. */
let doomed: string | undefined;

export function serverItem({ server, tools }: Match): TemplateResult {
  const ref = refOf(server);
  const key = keyOf(ref);
  const enabled = saved(keyOf(ref, "enable"), `Enable ${server.name}`, !server.disabled, (on) => ({ type: "toggleMcpServer", ...ref, disabled: !on }));
  const facts = summary(server);
  const title = html`${icon(healthIcons[server.health], server.health)}<span class="name" title=${server.name}>${server.name}</span>
    <span class="detail">${facts}</span>`;
  const matches = tools && pagedList(keyOf(ref, "matches"), tools, (tool) => tool.name, (tool) => toolItem(server, tool), matchesShownAtFirst);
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
      ${doomed === key ? confirmDelete(server) : nothing}${trouble(server)}${errorAt(enabled.key)}${errorAt(keyOf(ref, "action"))}
    </div>
    ${isOpen(key) ? contents(server, matches) : matches ? html`<div class="contents">${matches}</div>` : nothing}
  </li>`;
}

function summary(server: McpServer): string {
  const severalProjects = (model.overview?.workspaceFolders.length ?? 0) > 1;
  const scope = server.source === "global" ? "Global" : severalProjects ? `Project ${baseName(server.projectPath ?? "")}` : "Project";
  const changed = server.tools.filter((tool) => tool.change).length;
  const facts = [server.stateText, scope];
  if (changed > 0) facts.push(`${count(changed, "tool")} changed`);
  if (server.warnings.length > 0) facts.push(count(server.warnings.length, "warning"));
  if (server.estimatedTokens > 0) facts.push(tokens(server.estimatedTokens));
  return facts.join(" · ");
}

function trouble(server: McpServer): unknown {
  const { error, remedy, health } = server;
  if (!remedy) return health === "inactive" && !isOpen(keyOf(refOf(server))) ? nothing : advice(error, "advice muted");
  const action = serverAction(server, remedy);
  const retry = remedy === "restart" ? { label: `Retry ${server.name}`, text: "Retry" } : {};
  return html`${advice(error, "advice")}
    <div class="buttons">
      ${button({ ...action, ...retry, key: keyOf(refOf(server), "remedy"), secondary: health !== "waiting" })}
      ${remedy === "restart" ? failureLinks(server) : nothing}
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
  redraw(() => control(keyOf(ref, "lines"))?.focus());
}

function askToDelete(server: McpServer): void {
  doomed = keyOf(refOf(server));
  redraw(() => control("keep")?.focus());
}

function confirmDelete(server: McpServer): TemplateResult {
  const ref = refOf(server);
  const dismiss = (): void => {
    doomed = undefined;
    redraw(() => control(keyOf(ref, "delete"))?.focus());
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

function contents(server: McpServer, matches: TemplateResult | undefined): TemplateResult {
  const ref = refOf(server);
  const part = (title: string, present: boolean, body: () => unknown, size?: number): unknown =>
    present
      ? section({ key: keyOf(ref, title.toLowerCase()), label: `${title} of ${server.name}`, title, size, openByDefault: title === "Tools" }, body)
      : nothing;
  const allTools = (): unknown => pagedList(keyOf(ref, "tools"), server.tools, (tool) => tool.name, (tool) => toolItem(server, tool));
  const resourceCount = server.resources.length + server.resourceTemplates.length;
  return html`<div class="contents">
    ${options(server)} ${part("Tools", server.tools.length > 0, () => matches ?? allTools(), server.tools.length)}
    ${part("Resources", resourceCount > 0, () => resources(server), resourceCount)}
    ${part("Prompts", server.prompts.length > 0, () => prompts(server), server.prompts.length)}
    ${part("Instructions", Boolean(server.instructions), () => html`<div class="inset">${prose(server.instructions)}</div>`)}
    ${part("Log", true, () => log(server))}
  </div>`;
}
