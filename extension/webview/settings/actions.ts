// What a server's row and its page both show: its state, its problems, and the buttons that act on it.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer, ServerRef, ViewMessage } from "../../shared/protocol";
import { button, link, type Button, type Input } from "../common/controls";
import { advice, icon } from "../common/texts";
import { baseName, count, tokens } from "../common/words";
import { attempt, openPage, request, saved, send } from "./requests";
import { refusedHosts } from "./sandbox";
import { folded } from "./sections";
import { keyOf, refOf, state } from "./state";

type Action = NonNullable<McpServer["remedy"]> | McpServer["actions"][number];

/** The label is followed by the server's name. */
const actions: Record<Action, { text: string; label: string; message?: (ref: ServerRef) => ViewMessage }> = {
  restart: { text: "Restart", label: "Restart", message: (ref) => ({ type: "restartMcpServer", ...ref }) },
  login: { text: "Sign in", label: "Sign in to", message: (ref) => ({ type: "loginMcpServer", ...ref }) },
  logout: { text: "Sign out", label: "Sign out of", message: (ref) => ({ type: "logoutMcpServer", ...ref }) },
  consent: { text: "Review…", label: "Review", message: (ref) => ({ type: "consentMcpServer", ...ref }) },
  secret: { text: "Enter secret…", label: "Enter secret for", message: (ref) => ({ type: "askMcpSecret", ...ref }) },
  fixType: { text: "Detect type", label: "Detect type of", message: (ref) => ({ type: "fixMcpTransport", ...ref }) },
  edit: { text: "Edit entry", label: "Edit", message: (ref) => ({ type: "openMcpServerConfig", ...ref }) },
  trust: { text: "Manage trust", label: "Manage trust for" },
};

/** Shapes differ as well as colours. */
const healthIcons: Record<McpServer["health"], string> = {
  good: "circle-filled",
  busy: "loading codicon-modifier-spin",
  waiting: "warning",
  failing: "error",
  inactive: "circle-outline",
};

export function healthIcon({ health }: McpServer): TemplateResult {
  return icon(healthIcons[health], health);
}

export function summary(server: McpServer): string {
  const changed = server.tools.filter((tool) => tool.change).length;
  const facts = [server.stateText, scopeOf(server)];
  if (changed > 0) facts.push(`${count(changed, "tool")} changed`);
  if (server.warnings.length > 0) facts.push(count(server.warnings.length, "warning"));
  if (server.sandbox) facts.push("Sandboxed");
  if (server.shared) facts.push(server.callers ? `Shared, ${count(server.callers, "client")}` : "Shared");
  if (server.estimatedTokens > 0) facts.push(tokens(server.estimatedTokens));
  return facts.join(" · ");
}

function scopeOf({ source, projectPath }: McpServer): string {
  const layer = source.charAt(0).toUpperCase() + source.slice(1);
  return projectPath && (state.overview?.workspaceFolders.length ?? 0) > 1 ? `${layer} ${baseName(projectPath)}` : layer;
}

export function enableSwitch(server: McpServer): Input<boolean> {
  const ref = refOf(server);
  return saved(keyOf(ref, "enable"), `Enable ${server.name}`, !server.disabled, (on) => [{ type: "toggleMcpServer", ...ref, disabled: !on }]);
}

export function serverAction(server: McpServer, action: Action): Button {
  const ref = refOf(server);
  const { text, label, message } = actions[action];
  const outcome = keyOf(ref, "action");
  return {
    key: keyOf(ref, action),
    label: `${label} ${server.name}`,
    text,
    press: () => void (message ? send(outcome, message(ref)) : attempt(outcome, request("runCommand", { command: "manageTrust" }))),
  };
}

/** The one thing that would get the server running. */
export function remedyButton(server: McpServer, key: string): unknown {
  if (!server.remedy) return nothing;
  const retry = server.remedy === "restart" ? { label: `Retry ${server.name}`, text: "Retry" } : {};
  return button({ ...serverAction(server, server.remedy), ...retry, key, secondary: server.health !== "waiting" });
}

/** What is wrong, folded after `limit` characters, and what to press. */
export function problems(server: McpServer, limit: number): TemplateResult {
  const ref = refOf(server);
  const showLog = (): void => openPage({ page: "server", server: ref, tab: "log" });
  const failureLinks = [
    link({ ...serverAction(server, "edit"), key: keyOf(ref, "fix") }),
    link({ key: keyOf(ref, "show log"), label: `Show the log of ${server.name}`, text: "Show log", press: showLog }),
  ];
  return html`${folded(keyOf(ref, "advice"), server.advice, limit, (text) => advice(text, server.remedy ? "advice" : "advice muted"))}
  ${server.remedy ? html`<div class="buttons">${remedyButton(server, keyOf(ref, "remedy"))}${server.remedy === "restart" ? failureLinks : nothing}</div>` : nothing}
  ${refusedHosts(server)}`;
}
