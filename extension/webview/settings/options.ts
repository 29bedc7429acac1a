// What can be set on one entry, and done to it.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer, ViewMessage } from "../../shared/protocol";
import { button, link, type Button } from "../common/controls";
import { advice, icon } from "../common/texts";
import { attempt, errorAt, request, saved, send } from "./requests";
import { settingField, switchRow } from "./sections";
import { keyOf, refOf } from "./state";

type Action = NonNullable<McpServer["remedy"]> | McpServer["actions"][number];

/** The label is followed by the server's name. */
const actions: Record<Action, { text: string; label: string; type?: ViewMessage["type"] }> = {
  restart: { text: "Restart", label: "Restart", type: "restartMcpServer" },
  login: { text: "Sign in", label: "Sign in to", type: "loginMcpServer" },
  logout: { text: "Sign out", label: "Sign out of", type: "logoutMcpServer" },
  consent: { text: "Review…", label: "Review", type: "consentMcpServer" },
  secret: { text: "Enter secret…", label: "Enter secret for", type: "askMcpSecret" },
  fixType: { text: "Detect type", label: "Detect type of", type: "fixMcpTransport" },
  edit: { text: "Edit entry", label: "Edit", type: "openMcpServerConfig" },
  trust: { text: "Manage trust", label: "Manage trust for" },
};

export function serverAction(server: McpServer, action: Action): Button {
  const ref = refOf(server);
  const { text, label, type } = actions[action];
  const outcome = keyOf(ref, "action");
  return {
    key: keyOf(ref, action),
    label: `${label} ${server.name}`,
    text,
    press: () => void (type ? send(outcome, { type, ...ref }) : attempt(outcome, request("runCommand", { command: "manageTrust" }))),
  };
}

/** The one thing that would get the server running. */
export function remedyButton(server: McpServer, key: string): unknown {
  if (!server.remedy) return nothing;
  const retry = server.remedy === "restart" ? { label: `Retry ${server.name}`, text: "Retry" } : {};
  return button({ ...serverAction(server, server.remedy), ...retry, key, secondary: server.health !== "waiting" });
}

export function options(server: McpServer): TemplateResult {
  const ref = refOf(server);
  const lazy = saved(keyOf(ref, "lazy"), `Start ${server.name} on first use`, server.lazy, (bool) => ({ type: "toggleMcpLazy", ...ref, bool }));
  const shared = saved(keyOf(ref, "shared"), `Share ${server.name}`, server.shared, (bool) => ({ type: "toggleMcpShared", ...ref, bool }));
  const inRow: (Action | undefined)[] = ["restart", server.remedy === "restart" ? "edit" : server.remedy];
  const others = (["edit", ...server.actions] as const).filter((action) => !inRow.includes(action));
  return html`<div class="inset stack tight">
    ${server.target ? html`<code class="target muted" title=${server.target}>${server.target}</code>` : nothing}
    ${server.warnings.map((warning) => html`<div class="choice">${icon("warning", "warning")}${advice(warning)}</div>`)} ${timeout(server)}
    ${switchRow(lazy, { text: "Start on first use" })}
    ${server.local ? switchRow(shared, { text: "Share with other windows and agents", help: shared.value ? "What one does there, the next one sees." : "" }) : nothing}
    <div class="links">${others.map((action) => link(serverAction(server, action)))}</div>
    ${server.cached ? html`<p class="muted small">These lists are from the last time it ran.</p>` : nothing}
  </div>`;
}

function timeout(server: McpServer): TemplateResult {
  const ref = refOf(server);
  const label = `Timeout for ${server.name} in seconds`;
  const input = saved(keyOf(ref, "timeout"), label, String(server.timeout), (seconds) => ({ type: "updateMcpTimeout", ...ref, timeout: Number(seconds) }));
  return html`<div>
    <label class="setting"><span>Timeout <span class="muted">seconds</span></span>${settingField(input, "number")}</label>
    ${errorAt(input.key)}
  </div>`;
}
