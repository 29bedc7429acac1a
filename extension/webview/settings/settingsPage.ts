// The settings that hold for every server, and the way to the config files.

import { html, type TemplateResult } from "lit";
import type { Overview, ViewMessage } from "../../shared/protocol";
import { button } from "../common/controls";
import { baseName } from "../common/words";
import { errorAt, saved, send } from "./requests";
import { secrets } from "./secrets";
import { pageTitle, settingField, switchRow } from "./sections";
import type { Settings } from "./state";

const rows: [Exclude<keyof Settings, "registryUrl">, string, string][] = [
  ["mcpEnabled", "Enable MCP servers", "Run servers and offer their tools to agents."],
  ["autoApprovalEnabled", "Auto-approval", "The main switch. When it is off, every call asks."],
  ["alwaysAllowMcp", "Always-allow lists", "Tools that you always allow run without asking. When this is off, they ask too."],
  ["enableMcpServerCreation", "Enable server creation", "A model may write a new server. It always asks first."],
  ["lazy", "Start servers on first use", "Offer the tools known from last time, and start a server when one is called."],
  ["shared", "Share local servers", "One process serves all your windows, agents and commands, so its state is common to them."],
  ["logContent", "Log arguments and results", "The activity log also keeps the start of each, with keys masked. Only you can read it."],
];

export function settingsPage({ workspaceFolders }: Overview, settings: Settings): TemplateResult {
  const row = ([name, label, help]: (typeof rows)[number]): TemplateResult =>
    switchRow(
      saved(name, label, settings[name], (on) => [{ type: "updateSettings", updatedSettings: { [name]: on } }]),
      { help },
    );
  const registry = saved("registryUrl", "Registry address", settings.registryUrl ?? "", (registryUrl) => [{ type: "updateSettings", updatedSettings: { registryUrl } }]);
  const projectButton = (projectPath: string): TemplateResult =>
    fileButton(`Edit project config${workspaceFolders.length > 1 ? ` of ${baseName(projectPath)}` : ""}`, { type: "openProjectMcpSettings", projectPath });
  return html`${pageTitle("settings-gear", "Settings")}
    <div class="form stack wide">
      <p class="muted">These apply to every window, every connected agent and the command line.</p>
      ${rows.map(row)}
      <label class="field">${registry.label}${settingField(registry, "url", "The official registry")}</label>
      ${errorAt(registry.key)}
      <div class="buttons">${fileButton("Edit global config", { type: "openMcpSettings" })}${workspaceFolders.map(projectButton)}</div>
      ${errorAt("config file")} ${secrets()}
    </div>`;
}

function fileButton(label: string, message: ViewMessage): TemplateResult {
  return button({ key: label, label, secondary: true, press: () => void send("config file", message) });
}
